// Whether a sampled amount changed between two sets of recordings, by how much, and how surely.
#pragma once

#include "query/statistics/paired.h"
#include "query/statistics/statistics.h"
#include "query/view.h"

enum side {
	BEFORE,
	AFTER,
	SIDES
};

// One amount over the recordings of a side. A recording in which it is zero adds nothing.
struct sample_tally {
	uint64_t samples;
	double period, squares; // Sums of each recording's period and of its square.
	double sampling;	// The sum of each recording's variance from sampling alone.
	double latest;		// The period in the last recording.
	double products;	// On the second side: the sum of each pair's product of periods.
	double ambient;		// The part of `period` that the machine decides; see below.
};

// All that an event sampled in one recording, before any filter.
struct sampled {
	struct amount all;
	double scale; // Of its periods, and those of its parts.
};

// Call it for every recording, with the sides in turn.
void tally_add(struct sample_tally tallies[SIDES], enum side side, struct amount part,
	       struct sampled whole);

struct noise {
	size_t recordings[SIDES];
	double resolution; // The period of one sample.
	double drift;	   // The deviation, as a fraction, that separate runs are assumed to have.
	// Likewise for the speed of the whole machine, unless the rest of the program shows less.
	double speed_drift;
	struct turns turns;
	struct sample_tally wholes[SIDES];
};

struct change {
	double means[SIDES]; // The period in one recording.
	struct difference difference;
};

// `share`, from 0 to 1, is this amount's part of the 5% risk of a false finding. Intervals whose
// shares add up to 1 hold all together in 95% of comparisons, however many they are.
struct change change_between(const struct sample_tally tallies[SIDES], const struct noise *noise,
			     double share);

// Infinite from zero.
static inline double change_percent(const struct change *change)
{
	return percent_of_base(change->difference.change, change->means[BEFORE]);
}

static inline double tallies_period(const struct sample_tally tallies[SIDES])
{
	return tallies[BEFORE].period + tallies[AFTER].period;
}

#define TOTAL_SHARE_OF_RISK 0.2

// The parts share by size what the total leaves: a thousand tiny functions then cannot widen the
// interval of one that matters.
static inline double share_of_risk(double part, double whole)
{
	return (1 - TOTAL_SHARE_OF_RISK) * (whole > 0 ? part / whole : 1);
}

// Interrupts follow what else the machine does, so their samples say little about a change in the
// program. With a filter that names contexts, they are what the user came to compare.
static inline bool interrupts_are_ambient(const struct view *view)
{
	return !view->filter.contexts && !view->filter.no_irq;
}

// A store's hosts were watched for different times, so their amounts are taken per second.
static inline struct sampled view_sampled(const struct view *view, uint32_t event)
{
	const struct profile *profile = view->profile;
	const struct event_quality *quality = &profile->events[event].quality;

	return (struct sampled){ { quality->samples, quality->period },
				 profile_is_stored(profile) ?
					 NSEC_PER_SEC /
						 (double)MAX(profile->coverage->covered_ns, 1) :
					 1 };
}
