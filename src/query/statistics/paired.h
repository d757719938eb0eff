// Compares two sides that were measured in turn, so that what drifts is the same within a pair.
// Pure functions.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The chance that a comparison of two equal things has any finding at all.
#define FALSE_ALARM_RISK 0.05

struct paired_runs {
	const double *before, *after; // None is negative.
	size_t count;
	// What each value may be off by, in the same direction on both sides. May be NULL.
	const double *before_doubts, *after_doubts;
	double resolution;   // The smallest step of a value, such as 1 for a count.
	double least_margin; // In percent.
};

// In percent of the first side; infinite from zero.
struct paired_change {
	double percent;
	bool has_margin; // There are two pairs or more.
	double margin;
	bool significant; // The interval leaves out zero.
};

// The median of the pairs' ratios, with an interval that misses with probability `risk` whatever
// the noise looks like. Too few pairs for that get the mean and Student's interval.
struct paired_change paired_change_of(const struct paired_runs *runs, double risk);

// A comparison that looks at its result as it goes, and may stop early, gives each look a part of
// the risk and keeps the rest for its end. Returns the part of the look after this many pairs,
// which is 0 for most counts.
double part_of_look(size_t pairs);
#define PART_OF_LAST_LOOK 0.6

// The order in which the runs of two sides were made.
struct turns {
	size_t blocks; // How many times the sides took turns; 1 if one came after the other.
	bool paired;   // Run n of one side was next to run n of the other, for every n.
};

struct turns turns_of(const double *before_times, size_t before_count, const double *after_times,
		      size_t after_count);
