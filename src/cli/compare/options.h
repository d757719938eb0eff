// The flags of `compare`, and its commands as they will be run.
#pragma once

#include "cli/metric_flags.h"

#include "base/vec.h"
#include "count/pair.h"

#define COMPARE_MOST_PAIRS 100000

struct compare_options {
	char **argv;
	struct shell_command commands[SIDES], preparations[SIDES], cleanups[SIDES];
	VEC(struct event_selection) selections;
	struct metric_request metrics;
	uint64_t pairs, warmup; // No `pairs` means as many as it takes.
	double max_seconds;	// 0 for no limit.
	uint64_t fewest_pairs;	// Run even past that.
	bool together, no_irq, irq_in_task, samples;
	bool json, markdown;
	const char *flame_graph, *page, *output;
	double fail_above; // In percent; negative for no limit.
};

struct error *compare_options_parse(int argc, char **argv, struct compare_options *options);
void compare_options_deinit(struct compare_options *options);
