// The pairs of one comparison, and what they show so far.
#pragma once

#include "base/vec.h"
#include "count/pair.h"
#include "events/metric/metric_set.h"

// An interval this narrow, in percent, settles a row even if it holds zero.
#define SETTLING_MARGIN 0.5

// One value for each pair.
struct trial_series {
	VEC(double) kept, raw, doubts;
};

struct trial_row {
	const char *name, *unit;
	bool is_clock, is_elapsed, is_metric;
	bool is_split, is_multiplexed;
	struct trial_series sides[SIDES]; // Without the pairs in which a side was not counted.

	// After trial_judge().
	bool is_judged; // It has pairs, and they mean something.
	double medians[SIDES], raw_medians[SIDES];
	struct paired_change change;
};

enum spread_cause {
	SPREAD_QUEUE,
	SPREAD_INTERRUPTS,
	SPREAD_CPU_SPEED,
	SPREAD_WAITING,
	SPREAD_CAUSES,
};

enum trial_end {
	END_NOT_YET,
	END_KNOWN,
	END_OF_TIME,
	END_OF_PAIRS,
	END_INTERRUPTED,
};

struct trial {
	const struct plan *plan;
	bool together;
	double limit; // --fail-above; negative for none.
	size_t pairs;
	VEC(struct trial_row) rows; // The counters, the metrics, and then the elapsed time.
	const struct metric_set *metrics;
	VEC(struct command_times) times[SIDES];
	bool is_one_thread; // In every run. Then waits for a CPU and interrupts delay its end in
			    // full.

	// The caller sets these.
	enum trial_end end;
	double seconds;
	int cpu;		   // That both were kept on, or -1.
	char *why_interrupts_stay; // NULL if they are taken out.
};

struct trial *trial_create(const struct plan *plan, const struct metric_set *metrics, bool together,
			   double limit);
void trial_destroy(struct trial *trial);
DEFINE_CLEANUP(struct trial, trial_destroy)

void trial_add(struct trial *trial, const struct pair *pair);
// Sets each row's change. The intervals hold all together, with this part of the risk.
void trial_judge(struct trial *trial, double part_of_risk);
// Whether more pairs would change little in what the row says.
bool trial_row_is_settled(const struct trial *trial, const struct trial_row *row);
bool trial_is_settled(const struct trial *trial);

// How the variance of the pairs' differences divides among its causes, in percent. Returns the row
// whose raw values those are, or NULL if there are too few.
const struct trial_row *trial_spread(const struct trial *trial, double percents[SPREAD_CAUSES]);
