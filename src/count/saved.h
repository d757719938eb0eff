// Reads back what `stat --json` wrote.
#pragma once

#include "base/error.h"
#include "base/vec.h"

#define SAVED_MOST_BYTES (64 << 20)

// One event in one place. Lines that repeat it, as after --append, add their runs.
struct saved_count {
	char *name; // Clean text, with the place and the cgroup where there is one.
	char *unit;
	char *contexts; // NULL for a raw count.
	VEC(double) runs;
	VEC(double) doubts; // For each run, the margin of the estimate that was taken off.
};

struct saved_counts {
	GPtrArray *counts; // In the file's order.
	GHashTable *by_name;
	size_t object_count;	    // Those that held a count.
	struct saved_count elapsed; // Without runs for a file that does not say.
	VEC(double) starts;	    // Of those runs.
};

struct saved_counts *saved_counts_create(void);
// Adds the text of one file. Lines that start no JSON object, such as comments and the workload's
// own messages, are skipped.
struct error *saved_counts_add(struct saved_counts *saved, const char *text, size_t size);
void saved_counts_destroy(struct saved_counts *saved);
DEFINE_CLEANUP(struct saved_counts, saved_counts_destroy)
