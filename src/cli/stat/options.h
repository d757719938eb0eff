// The flags of `stat`, parsed and checked against each other.
#pragma once

#include "cli/metric_flags.h"

#include "base/vec.h"
#include "count/stat_loop.h"

#define STAT_MOST_RUNS 100000

struct stat_options {
	char **command; // NULL without one.
	VEC(struct event_selection) selections;
	int detail;
	bool hybrid_merge, hybrid_split;
	bool null_run, no_inherit, all_user, all_kernel, scale;

	struct target_request target;
	char *pids, *tids, *cgroups; // Of every use of their flags; `target` borrows them.
	size_t lists_before_cgroups; // How many -e came before the last -G.
	bool events_after_cgroups;
	const char *each_cgroup, *cpus;
	bool all_cpus;
	enum aggregation aggregation;

	struct metric_request metrics;
	bool no_irq, keeps_own_softirqs;
	unsigned int contexts;

	uint64_t repeat, warmup; // A `repeat` of 0 goes on until interrupted.
	const char *pre, *post, *control;
	bool sync;
	int delay_ms;
	uint64_t timeout_ms, interval_ms, interval_count;

	const char *output, *separator;
	int log_fd, verbosity;
	bool append, json, group_digits, list_runs, metric_only, quiet, explain;
	bool summary, csv_summary, interval_clear;

	// What follows from the flags.
	enum plan_scope scope;
	unsigned int kept_parts; // Zero for plain counts.
};

struct error *stat_options_parse(int argc, char **argv, struct stat_options *options);
void stat_options_deinit(struct stat_options *options);
