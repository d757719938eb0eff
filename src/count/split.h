// Counts through the accounting, so that each count falls into the task's part and the interrupts'.
#pragma once

#include "count/run.h"

struct split_options {
	// `request` is the one that `plan` came from. The events that the split takes over are
	// marked in `plan` to be skipped.
	const struct plan_request *request;
	struct plan *plan;
	struct host *host;
	const struct open_targets *targets;
	const struct layout *layout;
	bool scale;		 // Correct for multiplexing.
	bool keeps_own_softirqs; // Such as the task's loopback traffic.
};

struct split;

// Loads the BPF programs and calibrates for the first time. What the options point to must outlive
// the split.
struct error *split_create(const struct split_options *options, struct split **ret);
void split_destroy(struct split *split);
DEFINE_CLEANUP(struct split, split_destroy)

// Begins a run. The threads must be as many as at creation.
struct error *split_start(struct split *split, const struct open_targets *targets, bool from_exec);
// Collects all that was counted since the last call, or discards it.
struct error *split_collect(struct split *split, bool keep);
// Probes the CPU that the collected interrupts hit. Call it while nothing is being counted.
void split_calibrate(struct split *split);
// Moves what was collected into a run that already holds the other events' counts.
void split_charge(struct split *split, struct run *run);

// How `--explain` describes what becomes of an event.
const char *split_reason(const struct plan *plan, const struct plan_event *event);
