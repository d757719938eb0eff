// Summaries and comparisons of repeated measurements. Pure functions; an interval is 95% unless a
// risk is given.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// With fewer than two values, `deviation` and `margin` are zero and mean nothing.
struct summary {
	size_t count;
	double mean, median, minimum, maximum;
	double deviation; // The sample standard deviation.
	double margin;	  // The interval of the mean is mean ± margin (Student).
	// Values outside these are outliers: a modified z-score above 3.5. Needs five values.
	double low_fence, high_fence;
};

struct summary summarize(const double *values, size_t count);

static inline bool is_outlier(const struct summary *summary, double value)
{
	return value < summary->low_fence || value > summary->high_fence;
}

// The value below which `fraction` of them lie, interpolated. Zero if there are none.
double quantile(const double *values, size_t count, double fraction);

// The factor from a standard error to a margin: 12.71 at one degree of freedom, 1.96 in the limit.
double student_factor(double degrees_of_freedom);
// The same for an interval that misses with probability `risk`, and for infinite freedom too.
// A closed form, which errs on the wide side: by 4% at two degrees of freedom and 95%.
double student_factor_at(double degrees_of_freedom, double risk);

// Infinite for something of nothing.
double percent_of_base(double value, double base);

struct difference {
	double change;	  // After, less before.
	bool has_margin;  // Both sides have at least two values.
	double margin;	  // The interval is change ± margin.
	bool significant; // The interval leaves out zero.
};

struct difference difference_of(double change, double margin);

// Welch's comparison of two means, which does not assume equal variances. `drift` is a deviation of
// the difference that the values do not show, and `risk` the chance that the interval misses.
struct difference compare_means(const struct summary *before, const struct summary *after,
				double drift, double risk);
