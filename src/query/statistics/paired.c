#include "query/statistics/paired.h"

#include <math.h>
#include <stdlib.h>

#include "base/macros.h"
#include "query/statistics/statistics.h"

enum {
	FIRST_LOOK = 8,
	// With a lower rank, one stray pair would be an end of the interval.
	LEAST_RANK = 2,
};

// From -2 to 2, and the opposite when the sides are swapped. Unlike a logarithm, it takes zeros.
static double contrast(double before, double after)
{
	return before + after > 0 ? 2 * (after - before) / (before + after) : 0;
}

static double percent_of_contrast(double value)
{
	return value >= 2 ? INFINITY : 200 * fmax(value, -2) / (2 - fmax(value, -2));
}

// The sign test: the highest rank whose values from either end enclose the median with this risk.
static size_t rank_of_bounds(size_t count, double risk)
{
	double log_chance = -(double)count * M_LN2, tail = 0;
	size_t rank = 0;

	while (rank < count / 2 && 2 * (tail += exp(log_chance)) <= risk) {
		log_chance += log((double)(count - rank) / (double)(rank + 1));
		rank++;
	}
	return rank;
}

struct bounds {
	double low, middle, high;
};

static struct bounds bounds_of(const struct paired_runs *runs, double doubts, double risk)
{
	g_autofree double *contrasts = g_new(double, runs->count);
	size_t count = runs->count, rank = rank_of_bounds(count, risk);

	for (size_t i = 0; i < count; i++)
		contrasts[i] =
			doubts ?
				contrast(fmax(runs->before[i] + doubts * runs->before_doubts[i], 0),
					 fmax(runs->after[i] + doubts * runs->after_doubts[i], 0)) :
				contrast(runs->before[i], runs->after[i]);
	struct summary summary = summarize(contrasts, count);
	double half = student_factor_at((double)count - 1, risk) * summary.deviation /
		      sqrt((double)count);

	if (rank >= LEAST_RANK) {
		double fraction = (double)(rank - 1) / (double)(count - 1);

		return (struct bounds){ quantile(contrasts, count, fraction), summary.median,
					quantile(contrasts, count, 1 - fraction) };
	}
	// A few small counts can agree by chance.
	half = fmax(half, runs->resolution / fmax(quantile(runs->before, count, 0.5), 1));
	return (struct bounds){ summary.mean - half, summary.mean, summary.mean + half };
}

struct paired_change paired_change_of(const struct paired_runs *runs, double risk)
{
	struct bounds bounds = bounds_of(runs, 0, risk);
	struct paired_change change = { percent_of_contrast(bounds.middle), runs->count > 1 };
	double shift = 0;

	if (!change.has_margin)
		return change;
	for (int sign = -1; runs->before_doubts && sign <= 1; sign += 2)
		shift = fmax(shift, fabs(bounds_of(runs, sign, risk).middle - bounds.middle));
	double low = percent_of_contrast(bounds.low - shift),
	       high = percent_of_contrast(bounds.high + shift);
	double toward_zero = change.percent > 0 ? change.percent - low : high - change.percent;

	// One margin stands for both ends, and must not leave out a zero that they enclose.
	change.margin = isinf(high) ? INFINITY :
				      fmax(fmax((high - low) / 2, toward_zero), runs->least_margin);
	change.significant = isinf(high) ? low > 0 : fabs(change.percent) > change.margin;
	return change;
}

double part_of_look(size_t pairs)
{
	// Even counts, which are balanced, each about half more than the last.
	for (size_t at = FIRST_LOOK, look = 2; at <= pairs; at += at / 4 * 2, look++) {
		if (at == pairs)
			return (1 - PART_OF_LAST_LOOK) * 2 / (double)(look * (look + 1));
	}
	return 0;
}

struct timed_run {
	double time;
	size_t index;
	bool is_after;
};

static int earliest_first(const void *left, const void *right)
{
	const struct timed_run *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->is_after, b->is_after);
}

struct turns turns_of(const double *before_times, size_t before_count, const double *after_times,
		      size_t after_count)
{
	size_t count = before_count + after_count, changes = 0;
	g_autofree struct timed_run *runs = g_new(struct timed_run, count + 1);
	bool paired = before_count == after_count && before_count > 1;

	for (size_t i = 0; i < before_count; i++)
		runs[i] = (struct timed_run){ before_times[i], i, false };
	for (size_t i = 0; i < after_count; i++)
		runs[before_count + i] = (struct timed_run){ after_times[i], i, true };
	qsort(runs, count, sizeof(*runs), earliest_first);
	for (size_t i = 1; i < count; i++) {
		changes += runs[i].is_after != runs[i - 1].is_after;
		paired &= i % 2 == 0 || runs[i].index == runs[i - 1].index;
	}
	return (struct turns){ paired ? before_count : MAX((changes + 1) / 2, 1), paired };
}
