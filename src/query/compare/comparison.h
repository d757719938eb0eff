// Compares two sets of recordings row by row. Recordings are added one at a time and may be closed
// afterwards, so that memory does not grow with their number.
#pragma once

#include "query/compare/paths.h"

struct comparison_options {
	struct sort_order order;
	bool children; // A function's amount includes what it calls.
	bool with_paths;
	double drift; // See struct noise. If it is negative, it is judged from the recordings.
	// Rows are dropped if they reach this share of the total on neither side, or with
	// `baseline_only`, if they had no samples before.
	double least_percent;
	bool baseline_only;
};

struct compared_row {
	char **values; // One for each key.
	char *dso;     // Where the function was first seen, unless that is a key; may be NULL.
	struct sample_tally tallies[SIDES];
	struct change change;

	// Private.
	struct amount pending;
	bool is_claimed; // By a row of the table that is being added.
	char *linker_name;
	struct compared_row *next_namesake;
};

struct compared_event {
	char *name;
	bool is_clock; // Periods are nanoseconds.
	bool is_per_second;
	// Else some recording lacks the event, and only the name and `noise.recordings` are set.
	bool in_all;
	struct noise noise;
	struct compared_row total;
	// The significant changes, largest first; then the other rows, heaviest first.
	GPtrArray *rows;
	size_t dropped_rows;
	struct paths paths;

	char *identity;					   // Private.
	GHashTable *row_by_identity, *row_by_plain_values; // Private.
};

struct comparison {
	struct comparison_options options;
	size_t recordings[SIDES];
	VEC(struct compared_event) events;
	VEC(double) starts[SIDES];
	bool is_of_hosts; // Each recording is a host's part of a store, and amounts are per second.
	bool is_disturbed; // A recording shows that its program did not have a CPU to itself.
	struct turns turns;
};

struct comparison *comparison_create(const struct comparison_options *options);
void comparison_destroy(struct comparison *comparison);
DEFINE_CLEANUP(struct comparison, comparison_destroy)

// The sides take turns, as long as both have recordings left.
void comparison_add(struct comparison *comparison, enum side side, const struct view *view);
// Works out the changes, once each side has a recording.
void comparison_finish(struct comparison *comparison);

// Whether the event can be compared and has a sample on either side.
static inline bool compared_event_has_samples(const struct compared_event *event)
{
	return event->in_all &&
	       (event->total.tallies[BEFORE].samples || event->total.tallies[AFTER].samples);
}

// A row's mean as a percentage of its side's total.
static inline double compared_row_percent(const struct compared_event *event,
					  const struct compared_row *row, enum side side)
{
	return percent_of_base(row->change.means[side], event->total.change.means[side]);
}
