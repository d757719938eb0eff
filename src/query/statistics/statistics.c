#include "query/statistics/statistics.h"

#include <math.h>
#include <stdlib.h>

#include <glib.h>

#define CONFIDENCE 0.95
#define LEAST_RISK 1e-15
// Iglewicz and Hoaglin's rule: 3.5 deviations, estimated from the median absolute deviation.
#define OUTLIER_DEVIATIONS 3.5
#define MAD_TO_DEVIATION 1.4826
#define MEAN_AD_TO_DEVIATION 1.2533

enum {
	FEWEST_FOR_OUTLIERS = 5,
	SIMPSON_STEPS = 128,
	NORMAL_STEPS = 4,
	NEWTON_STEPS = 50
};

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

double quantile(const double *values, size_t count, double fraction)
{
	if (!count)
		return 0;

	g_autofree double *sorted = g_memdup2(values, count * sizeof(*values));
	double position = fraction * (double)(count - 1);
	size_t below = (size_t)position, above = MIN(below + 1, count - 1);

	qsort(sorted, count, sizeof(*sorted), by_value);
	return sorted[below] + (sorted[above] - sorted[below]) * (position - (double)below);
}

static double integral_of_cosine_power(double angle, double power)
{
	double step = angle / SIMPSON_STEPS, sum = 1 + pow(cos(angle), power);

	for (int i = 1; i < SIMPSON_STEPS; i++)
		sum += (i % 2 ? 4 : 2) * pow(cos(i * step), power);
	return sum * step / 3;
}

// With t = sqrt(n) tan(angle), Student's density is cos(angle)^(n - 1) over a finite range. Its
// integral is concave, so Newton's method climbs to the answer without overshooting.
double student_factor(double degrees_of_freedom)
{
	double n = fmax(degrees_of_freedom, 1), angle = 0;
	int sign;
	double whole = sqrt(M_PI) / 2 * exp(lgamma_r(n / 2, &sign) - lgamma_r((n + 1) / 2, &sign));

	for (int i = 0; i < NEWTON_STEPS; i++) {
		double missing = CONFIDENCE * whole - integral_of_cosine_power(angle, n - 1);

		angle += missing / pow(cos(angle), n - 1);
		if (missing < 1e-9 * whole)
			break;
	}
	return sqrt(n) * tan(angle);
}

// The logarithm of the normal tail is concave, and Newton's method descends on it from this bound.
static double normal_factor(double risk)
{
	double z = sqrt(-2 * log(risk));

	for (int i = 0; i < NORMAL_STEPS; i++) {
		double tail = erfc(z * M_SQRT1_2), density = sqrt(2 / M_PI) * exp(-z * z / 2);

		z += log(tail / risk) * tail / density;
	}
	return z;
}

// Wallace's approximation, inverted.
double student_factor_at(double degrees_of_freedom, double risk)
{
	double n = CLAMP(degrees_of_freedom, 1, 1e12);
	double z = normal_factor(fmax(risk, LEAST_RISK)) * (8 * n + 3) / (8 * n + 1);

	return sqrt(n * expm1(z * z / n));
}

double percent_of_base(double value, double base)
{
	if (value == 0)
		return 0;
	return base > 0 ? 100 * value / base : INFINITY;
}

static void place_fences(struct summary *summary, const double *values)
{
	g_autofree double *distances = g_new(double, summary->count);
	double sum = 0, deviation;

	for (size_t i = 0; i < summary->count; i++) {
		distances[i] = fabs(values[i] - summary->median);
		sum += distances[i];
	}
	deviation = MAD_TO_DEVIATION * quantile(distances, summary->count, 0.5);
	// Exact counts often agree in over half of the runs.
	if (deviation == 0)
		deviation = MEAN_AD_TO_DEVIATION * sum / (double)summary->count;
	summary->low_fence = summary->median - OUTLIER_DEVIATIONS * deviation;
	summary->high_fence = summary->median + OUTLIER_DEVIATIONS * deviation;
}

struct summary summarize(const double *values, size_t count)
{
	struct summary summary = { .count = count, .low_fence = -INFINITY, .high_fence = INFINITY };
	double squares = 0;

	if (!count)
		return summary;
	summary.minimum = summary.maximum = values[0];
	// Welford's recurrence: equal values give a deviation of exactly zero, however large.
	for (size_t i = 0; i < count; i++) {
		double distance = values[i] - summary.mean;

		summary.mean += distance / (double)(i + 1);
		squares += distance * (values[i] - summary.mean);
		summary.minimum = fmin(summary.minimum, values[i]);
		summary.maximum = fmax(summary.maximum, values[i]);
	}
	summary.median = quantile(values, count, 0.5);
	if (count > 1) {
		double freedom = (double)(count - 1);

		summary.deviation = sqrt(squares / freedom);
		summary.margin = student_factor(freedom) * summary.deviation / sqrt((double)count);
	}
	if (count >= FEWEST_FOR_OUTLIERS)
		place_fences(&summary, values);
	return summary;
}

static double variance_of_mean(const struct summary *summary)
{
	return summary->deviation * summary->deviation / (double)summary->count;
}

struct difference difference_of(double change, double margin)
{
	return (struct difference){ change, true, margin, fabs(change) > margin };
}

struct difference compare_means(const struct summary *before, const struct summary *after,
				double drift, double risk)
{
	double change = after->mean - before->mean, margin = 0;

	if (before->count < 2 || after->count < 2)
		return (struct difference){ .change = change };

	double variance = variance_of_mean(before) + variance_of_mean(after);

	if (variance > 0) {
		double share = variance_of_mean(before) / variance;
		double freedom = 1 / (share * share / (double)(before->count - 1) +
				      (1 - share) * (1 - share) / (double)(after->count - 1));

		margin = student_factor_at(freedom, risk) * sqrt(variance);
	}
	return difference_of(change, hypot(margin, student_factor_at(INFINITY, risk) * drift));
}
