#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "query/statistics/statistics.h"

#define SUMMARY(...) \
	summarize((double[]){ __VA_ARGS__ }, sizeof((double[]){ __VA_ARGS__ }) / sizeof(double))

static void test_student_factor_matches_the_tables(void **state)
{
	static const double table[][2] = { { 1, 12.706 }, { 2, 4.303 },	 { 4, 2.776 },
					   { 9, 2.262 },  { 30, 2.042 }, { 120, 1.980 },
					   { 1e7, 1.960 } };

	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		assert_float_equal(student_factor(table[i][0]), table[i][1], 0.001);
}

static void test_summary(void **state)
{
	struct summary summary = SUMMARY(4, 9, 2, 4, 5, 4, 7, 5);

	assert_float_equal(summary.mean, 5, 1e-6);
	assert_float_equal(summary.median, 4.5, 1e-6);
	assert_float_equal(summary.deviation, 2.138, 0.001);
	assert_float_equal(summary.margin, 1.787, 0.001);
	assert_true(summary.minimum == 2 && summary.maximum == 9);
	assert_true(SUMMARY(1e18, 1e18, 1e18).deviation == 0);
	assert_true(SUMMARY(3).median == 3 && SUMMARY(3).margin == 0);
	assert_int_equal(summarize(NULL, 0).count, 0);
}

static void test_outliers(void **state)
{
	struct summary noisy = SUMMARY(10, 11, 9, 10.5, 30), few = SUMMARY(10, 11, 300);
	struct summary exact = SUMMARY(7, 7, 7, 7, 7, 90);

	assert_true(is_outlier(&noisy, 30) && !is_outlier(&noisy, 9));
	assert_true(is_outlier(&exact, 90) && !is_outlier(&exact, 7));
	assert_false(is_outlier(&few, 300));
}

static void test_comparison_without_spread(void **state)
{
	struct summary one = SUMMARY(1), fives = SUMMARY(5, 5), sixes = SUMMARY(6, 6);

	assert_false(compare_means(&one, &fives, 0, 0.05).has_margin);
	assert_false(compare_means(&one, &fives, 0, 0.05).significant);
	assert_false(compare_means(&fives, &fives, 0, 0.05).significant);
	assert_true(compare_means(&fives, &sixes, 0, 0.05).significant);
}

static struct summary normal_values(GRand *random, size_t count, double mean, double deviation)
{
	double values[16];

	for (size_t i = 0; i < count; i++)
		values[i] = mean + deviation * sqrt(-2 * log(1 - g_rand_double(random))) *
					   cos(2 * M_PI * g_rand_double(random));
	return summarize(values, count);
}

static void test_interval_holds_the_true_change_19_times_in_20(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int held = 0;

	for (int trial = 0; trial < 2000; trial++) {
		struct summary before = normal_values(random, 5, 100, 6);
		struct summary after = normal_values(random, 12, 103, 1);
		struct difference difference = compare_means(&before, &after, 0, 0.05);

		held += fabs(difference.change - 3) <= difference.margin;
	}
	assert_in_range(held, 1870, 1930);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_student_factor_matches_the_tables),
		cmocka_unit_test(test_summary),
		cmocka_unit_test(test_outliers),
		cmocka_unit_test(test_comparison_without_spread),
		cmocka_unit_test(test_interval_holds_the_true_change_19_times_in_20),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
