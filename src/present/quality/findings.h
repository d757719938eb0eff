// What the checks behind the quality line share. A finding gives a share or a count, then its
// cause, and a remedy only if one works for that cause and this user.
#pragma once

#include "present/summary.h"

// A doubt or a choice that concerns less is left out of the line.
#define NOTABLE_PERCENT 1.0
// CPU times are kept by the tick, so shorter ones say little.
#define LEAST_TELLING_NS (20 * NSEC_PER_MSEC)

enum finding_kind {
	FINDING_LOSS,	// Samples are gone. Shown however few.
	FINDING_DOUBT,	// Samples are there, but are not whole, or do not tell the whole story.
	FINDING_CHOICE, // The user asked for it.
	FINDING_NOTE,	// How to read the profile. It has no share.
};

struct quality_finding {
	enum finding_kind kind;
	double percent;
	size_t order;
	char *text;
};

struct findings {
	const struct view *view;
	const struct profile *profile;
	const struct notes *notes;
	uint64_t samples, taken, kept;	   // Of all events.
	const struct profile_event *clock; // One whose periods are nanoseconds, or NULL.
	VEC(struct quality_finding) list;
};

// The sum over all events of a field of theirs.
#define EVENTS_SUM(findings, array, field)                                       \
	({                                                                       \
		uint64_t sum_ = 0;                                               \
		for (size_t i_ = 0; i_ < (findings)->profile->event_count; i_++) \
			sum_ += (findings)->array[i_].field;                     \
		sum_;                                                            \
	})
#define QUALITY_SUM(findings, field) EVENTS_SUM(findings, profile->events, quality.field)
#define VIEW_SUM(findings, field) EVENTS_SUM(findings, view->events, field)

// `percent` is how much of the profile it concerns, which gives its place in the line.
void findings_add(struct findings *findings, enum finding_kind kind, double percent,
		  const char *format, ...) PRINTF_LIKE(4, 5);
// "SHARE WHAT (PART: WHY)". These two add nothing for 0.
void findings_add_share(struct findings *findings, enum finding_kind kind, uint64_t part,
			uint64_t whole, const char *what, const char *why);
// "COUNT WHAT", a loss.
void findings_add_count(struct findings *findings, uint64_t count, const char *what);

static inline double seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / NSEC_PER_SEC;
}

void check_losses(struct findings *findings);
void check_coverage(struct findings *findings);
// That of KERNEL_TIME_EVENT, or 0.
uint64_t estimated_kernel_ns(const struct profile *profile);
void check_waits(struct findings *findings);
void check_stacks(struct findings *findings);
void check_names(struct findings *findings);
void check_contexts(struct findings *findings);
void check_filters(struct findings *findings);
