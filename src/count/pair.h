// Runs two commands once each, in turn or at the same time, and counts each in a cell of its own.
#pragma once

#include "count/split.h"
#include "host/process/signals.h"
#include "query/compare/change.h"

struct shell_command {
	const char *text; // As the user wrote it; NULL for none.
	char **words;
};

// Runs it, if there is one, without counting. It fails as pair_run() does.
struct error *shell_command_run(const struct shell_command *command, struct signals *signals);

struct pair_options {
	struct plan *plan;
	struct host *host;
	struct split *split; // Or NULL.
	struct signals *signals;
	struct shell_command commands[SIDES];
	// Not counted: before and after each run of a side.
	struct shell_command preparations[SIDES], cleanups[SIDES];
	bool together;
	int cpu; // Both are kept on it; -1 for none.
};

struct pair {
	struct run *counts; // A side's are in the cell of its number. The caller frees them.
	struct command_times {
		uint64_t elapsed, on_cpu;
		uint64_t queued;    // Waiting for a CPU, of the first thread only.
		bool is_one_thread; // That thread did all of the work.
	} times[SIDES];
};

// The layout of a pair's counts, which the split is created with.
struct layout *pair_layout(const struct plan *plan, const struct open_targets *two_threads);

// A command that fails is an error, with the end of its output. A signal is one with errnum EINTR.
struct error *pair_run(const struct pair_options *options, enum side first, bool calibrate,
		       struct pair *ret);
