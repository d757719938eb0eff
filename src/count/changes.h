// Compares two sets of saved counts, event by event.
#pragma once

#include "base/vec.h"
#include "count/saved.h"
#include "query/statistics/paired.h"
#include "query/statistics/statistics.h"

enum verdict {
	VERDICT_SAME, // No significant change.
	VERDICT_UP,
	VERDICT_DOWN,
	VERDICT_ONE_RUN, // A change without an interval.
	VERDICT_NOT_BEFORE,
	VERDICT_NOT_AFTER,
	VERDICT_OTHER_UNIT,
};

struct count_change {
	const char *name, *unit;
	enum verdict verdict;
	bool other_contexts; // The two sides were not filtered alike.
	bool paired;
	double drift_percent; // The deviation of the change that was allowed for.
	struct summary before, after;
	struct difference difference;
	double percent, margin_percent; // Of `before`; infinite from zero.
};

typedef VEC(struct count_change) count_change_list;

// The result borrows from both. Events that neither side
// counted are left out. `drift` is the deviation, as a fraction, of a side that was measured at one
// go; if it is negative, it is judged from the runs.
count_change_list saved_counts_compare(const struct saved_counts *before,
				       const struct saved_counts *after, double drift);

static inline bool change_is_known(const struct count_change *change)
{
	return change->verdict <= VERDICT_ONE_RUN;
}

// Whether it is an increase above `percent` that is significant, or that has no interval to say.
bool change_exceeds(const struct count_change *change, double percent);

// Whether a count of this name and unit follows the speed of the machine.
bool count_is_time(const char *name, const char *unit);
// The narrowest interval for such a count, in percent: two copies of one program differ by about
// this much, for where they lie in memory.
#define LEAST_TIME_MARGIN 0.2
