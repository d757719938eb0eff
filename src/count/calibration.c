#include "count/calibration.h"

#include <math.h>

#include "query/statistics/statistics.h"

enum {
	BURSTS_KEPT = 16,
	// A burst with this many hits has full weight, and two such are enough for an estimate.
	FULL_BURST = 200,
	// From this many hits on, a burst's mean says something about drift.
	STEADY_BURST = 30,
	FEWEST_HITS = 3,
	// A gap this many times the usual is the host running something else.
	LONGEST_GAP = 10,
};

struct observed {
	double hits, mean;
	double squares; // The hits' summed squared distances from the mean.
};

struct burst {
	struct observed sources[ACCOUNTING_SOURCES][ACCOUNTING_VALUES];
};

struct calibration {
	struct burst bursts[BURSTS_KEPT]; // A ring.
	size_t burst_count;
	struct burst fallback; // Everything is under source 0.
	struct burst switches;
};

struct calibration *calibration_create(void)
{
	return g_new0(struct calibration, 1);
}

void calibration_destroy(struct calibration *calibration)
{
	g_free(calibration);
}

// `occurrences` is the number of gaps whose cost was not zero.
static struct observed observe(double *costs, size_t count, unsigned int occurrences)
{
	double usual = quantile(costs, count, 0.5);
	bool stray = usual == 0 && occurrences < FEWEST_HITS;
	struct summary summary;

	// A rare event's usual cost is zero, and then no occurrence is cut short.
	for (size_t i = 0; usual > 0 && i < count; i++)
		costs[i] = fmin(costs[i], LONGEST_GAP * usual);
	summary = summarize(costs, count);
	return (struct observed){
		.hits = (double)count,
		// One or two occurrences may have had any cause, and only widen the margin.
		.mean = stray ? 0 : summary.mean,
		.squares = summary.deviation * summary.deviation * (double)(count - 1),
	};
}

static void reduce(const probe_hit_list *hits, bool pool_sources, struct burst *ret)
{
	double_list costs[ACCOUNTING_SOURCES][ACCOUNTING_VALUES] = { 0 };
	unsigned int occurrences[ACCOUNTING_SOURCES][ACCOUNTING_VALUES] = { 0 };

	for (guint i = 0; i < hits->count; i++) {
		const struct probe_hit *hit = &hits->items[i];
		unsigned int source = pool_sources ? 0 : hit->source;
		double_list *list = &costs[source][hit->value];
		double each = hit->cost / hit->interrupts;

		occurrences[source][hit->value] += hit->cost != 0;
		for (unsigned int copy = 0; copy < hit->interrupts; copy++)
			vec_push(list, each);
	}
	for (int source = 0; source < ACCOUNTING_SOURCES; source++) {
		for (int value = 0; value < ACCOUNTING_VALUES; value++) {
			AUTO(vec_clear) double_list list = costs[source][value];

			ret->sources[source][value] = list.count ?
							      observe(list.items, list.count,
								      occurrences[source][value]) :
							      (struct observed){ 0 };
		}
	}
}

void calibration_add(struct calibration *calibration, const probe_hit_list *hits)
{
	reduce(hits, false, &calibration->bursts[calibration->burst_count++ % BURSTS_KEPT]);
}

void calibration_set_fallback(struct calibration *calibration, const probe_hit_list *hits)
{
	reduce(hits, true, &calibration->fallback);
}

void calibration_set_switches(struct calibration *calibration, const probe_hit_list *hits)
{
	reduce(hits, false, &calibration->switches);
}

// The margin covers the scatter of the hits and the drift from burst to burst.
static struct entry_cost combine(const struct observed *bursts, size_t count)
{
	double hits = 0, weights = 0, mean = 0, squares = 0, steady[BURSTS_KEPT], scatter;
	size_t steady_count = 0;

	for (size_t i = 0; i < count; i++) {
		double weight = fmin(bursts[i].hits, FULL_BURST);

		hits += bursts[i].hits;
		weights += weight;
		mean += weight * bursts[i].mean;
		if (bursts[i].hits >= STEADY_BURST)
			steady[steady_count++] = bursts[i].mean;
	}
	if (hits < FEWEST_HITS)
		return (struct entry_cost){ 0 };
	mean /= weights;
	for (size_t i = 0; i < count; i++)
		squares += bursts[i].squares + bursts[i].hits * pow(bursts[i].mean - mean, 2);
	scatter = student_factor(hits - 1) * sqrt(squares / (hits - 1) / hits);
	return (struct entry_cost){
		.known = true,
		.cost = fmax(mean, 0),
		.margin = hypot(scatter, 2 * summarize(steady, steady_count).deviation),
	};
}

// What was measured on something provoked is only a rough guide to the real thing.
static struct entry_cost borrowed(const struct observed *observed)
{
	struct entry_cost cost = combine(observed, 1);

	cost.margin = fmax(cost.margin, cost.cost);
	return cost;
}

// A few gaps can all be the host's doing, so they may not put the cost far above that of a provoked
// interrupt. A doubtful cost shrinks towards that one, as too little taken off is no worse than
// none.
static struct entry_cost supported(struct entry_cost measured, struct entry_cost provoked,
				   double hits)
{
	double least = provoked.known ? fmin(provoked.cost, measured.cost) : 0;

	if (measured.cost == 0 || hits >= FULL_BURST)
		return measured;
	if (measured.margin > measured.cost / 2)
		measured.cost = fmax(2 * (measured.cost - measured.margin), least);
	if (hits < STEADY_BURST && provoked.cost > 0 && measured.cost > LONGEST_GAP * provoked.cost)
		return provoked;
	measured.margin = fmin(measured.margin, measured.cost);
	return measured;
}

struct entry_cost calibration_cost(const struct calibration *calibration,
				   enum accounting_source source, unsigned int value)
{
	struct observed latest[BURSTS_KEPT];
	struct entry_cost cost, provoked = borrowed(&calibration->fallback.sources[0][value]);
	size_t count = 0;
	double weights = 0;

	if (source == SOURCE_PREEMPTION)
		return borrowed(&calibration->switches.sources[source][value]);
	while (count < MIN(calibration->burst_count, BURSTS_KEPT) && weights < 2 * FULL_BURST) {
		size_t burst = (calibration->burst_count - 1 - count) % BURSTS_KEPT;

		latest[count] = calibration->bursts[burst].sources[source][value];
		weights += fmin(latest[count++].hits, FULL_BURST);
	}
	cost = combine(latest, count);
	return cost.known ? supported(cost, provoked, weights) : provoked;
}
