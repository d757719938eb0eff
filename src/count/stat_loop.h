// One run: starts the workload, and counts until it ends or something else says to stop.
#pragma once

#include "count/split.h"
#include "host/process/control.h"
#include "host/process/signals.h"
#include "host/process/target.h"

// Times are in nanoseconds, and zero turns each off.
struct count_schedule {
	uint64_t delay;
	bool start_paused; // Until the control channel enables counting.
	uint64_t timeout;
	uint64_t interval, interval_count;
};

struct stat_loop_options {
	struct plan *plan;
	struct host *host;
	// With SCOPE_WORKLOAD, the command takes the place of the threads.
	const struct open_targets *targets;
	const struct layout *layout;
	struct split *split; // Or NULL.
	bool scale;

	char *const *command;	     // Or NULL.
	const struct target *target; // Or NULL. Without a command, the run ends with it.
	struct count_schedule schedule;
	struct signals *signals;
	struct control *control; // Or NULL.

	// `seconds` is the interval's end. An error ends the run.
	struct error *(*on_interval)(void *context, struct run *interval, double seconds);
	void (*on_notice)(void *context, const char *text);
	void *context;
};

struct outcome {
	int exit_code;	  // The workload's; 126 or 127 if it could not be started; else 0.
	int signal;	  // The signal that ended the workload, or 0.
	bool interrupted; // A signal or the control channel asked us to stop.
};

// Fills `outcome` also on failure.
struct error *stat_loop_run(const struct stat_loop_options *options, struct outcome *outcome,
			    struct run **ret);

// Runs a shell command line that is not counted, and fails unless it succeeds.
struct error *run_shell_command(const char *line, const struct signals *signals);
