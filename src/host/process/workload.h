// The command that `record` and `stat` run. It is forked first and held before exec, so that
// events can be opened on its pid; one thread uses a workload at a time.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

// The exit codes of a command that could not be started, as in a shell.
enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127
};

struct workload;

struct workload_options {
	char *const *argv;
	const sigset_t *signal_mask; // What the command starts with; NULL keeps the caller's.
	bool stdout_to_stderr;	     // For when our standard output carries data.
	// If not 0, it takes both of the command's outputs, and the command reads /dev/null.
	int output_fd;
	char *const *environment; // NULL keeps the caller's.
};

struct workload_result {
	int exit_code; // Its status, 128+N for signal N, 126 or 127 where exec failed.
	int signal;    // The signal that ended it, or 0.
	uint64_t wall_ns;
	uint64_t user_ns, system_ns; // Its own and those of the children it waited for.
};

// With `output_fd`, it returns only once the new process is waiting for its start.
struct error *workload_prepare(const struct workload_options *options, struct workload **ret);

// A command that was never started is dismissed; one that still runs is killed. Accepts NULL.
void workload_destroy(struct workload *workload);
DEFINE_CLEANUP(struct workload, workload_destroy)

pid_t workload_pid(const struct workload *workload);

// Polls readable once the command has ended.
int workload_fd(const struct workload *workload);

// Lets the command exec and returns once it has. After a failure, workload_wait() gives 126 or 127.
struct error *workload_start(struct workload *workload);

void workload_signal(struct workload *workload, int signal);

// Blocks until a started command has ended. May be called again for the same result.
struct workload_result workload_wait(struct workload *workload);
