#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#include "query/statistics/paired.h"

enum {
	TRIALS = 1000,
	MOST_PAIRS = 100
};

// Each is a fraction of a run's time.
struct machine {
	double scatter, drift_a_run, step, outlier, second_run_gain;
};

static const struct machine machines[] = {
	{ 0.02 },
	{ 0.01, .drift_a_run = 0.01 },
	{ 0.01, .step = 0.3 },
	{ 0.01, .outlier = 2 },
	{ 0.01, .second_run_gain = 0.02 },
	{ 0.01, 0.005, 0.3, 1, 0.01 },
};

static double normal(GRand *random)
{
	return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

// Runs pairs as `compare` does, but stops at the first finding: the hardest use of the looks.
static struct paired_change simulate(GRand *random, const struct machine *machine, double factor)
{
	double sides[2][MOST_PAIRS], speed = 0;
	bool first = false, is_slowed = false;

	for (size_t count = 1;; count++) {
		const struct paired_runs runs = { sides[0], sides[1], count };

		first = count % 2 ? g_rand_boolean(random) : !first;
		for (int turn = 0; turn < 2; turn++) {
			speed += machine->drift_a_run * normal(random);
			is_slowed ^= g_rand_double(random) < 0.05;
			sides[turn ^ first][count - 1] =
				(turn ^ first ? factor : 1) *
				exp(speed + machine->scatter * normal(random)) *
				(1 + is_slowed * machine->step - turn * machine->second_run_gain) *
				(g_rand_double(random) < 0.1 ?
					 1 + machine->outlier * g_rand_double(random) :
					 1);
		}
		double part = count == MOST_PAIRS ? PART_OF_LAST_LOOK : part_of_look(count);
		struct paired_change change =
			part ? paired_change_of(&runs, FALSE_ALARM_RISK * part) :
			       (struct paired_change){ 0 };

		if (change.significant || count == MOST_PAIRS)
			return change;
	}
}

static void test_looking_often_raises_no_false_alarms(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
		int alarms = 0;

		for (int trial = 0; trial < TRIALS; trial++)
			alarms += simulate(random, &machines[i], 1).significant;
		assert_in_range(alarms, 0, TRIALS * FALSE_ALARM_RISK);
	}
}

static void test_three_percent_is_found_and_has_its_sign(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);

	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
		int found = 0, covered = 0;

		for (int trial = 0; trial < TRIALS / 4; trial++) {
			struct paired_change change = simulate(random, &machines[i], 1.03);

			assert_false(change.significant && change.percent < 0);
			found += change.significant;
			covered += fabs(change.percent - 3) <= change.margin;
		}
		assert_true(found >= 0.95 * TRIALS / 4);
		assert_true(covered >= 0.95 * TRIALS / 4);
	}
}

static void test_the_looks_share_the_risk(void **state)
{
	double sum = PART_OF_LAST_LOOK;

	for (size_t pairs = 1; pairs <= 100000; pairs++)
		sum += part_of_look(pairs);
	assert_true(sum > 0.95 && sum <= 1);
}

// The tables of the sign test give the 6th and the 15th of 20.
static void test_the_interval_is_the_sign_tests(void **state)
{
	double before[20], after[20];

	for (int i = 0; i < 20; i++) {
		before[i] = 1000;
		after[i] = 1001 + i;
	}
	struct paired_change change =
		paired_change_of(&(struct paired_runs){ before, after, 20 }, 0.05);

	assert_float_equal(change.percent, 1.05, 1e-3);
	assert_float_equal(change.margin, (1.5 - 0.6) / 2, 1e-3);
}

static void test_zeros_and_doubts(void **state)
{
	const double zeros[] = { 0, 0, 0 }, fives[] = { 50, 50, 50 }, sixes[] = { 60, 60, 60 };

	assert_false(paired_change_of(&(struct paired_runs){ zeros, zeros, 3 }, 0.05).significant);
	assert_true(paired_change_of(&(struct paired_runs){ zeros, fives, 3 }, 0.05).significant);
	assert_true(paired_change_of(&(struct paired_runs){ fives, sixes, 3 }, 0.05).significant);
	assert_false(paired_change_of(&(struct paired_runs){ fives, sixes, 1 }, 0.05).has_margin);
	assert_false(paired_change_of(&(struct paired_runs){ fives, sixes, 3, zeros, fives }, 0.05)
			     .significant);
}

static void test_turns(void **state)
{
	struct turns abba = turns_of((double[]){ 1, 4, 5 }, 3, (double[]){ 2, 3, 6 }, 3);
	struct turns apart = turns_of((double[]){ 1, 2, 3 }, 3, (double[]){ 4, 5, 6 }, 3);
	struct turns twice = turns_of((double[]){ 1, 2, 5, 6 }, 4, (double[]){ 3, 4, 7, 8 }, 4);
	struct turns unknown = turns_of((double[]){ 0, 0 }, 2, (double[]){ 0, 0 }, 2);

	assert_true(abba.paired && abba.blocks == 3);
	assert_true(!apart.paired && apart.blocks == 1);
	assert_true(!twice.paired && twice.blocks == 2);
	assert_true(!unknown.paired && unknown.blocks == 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_looking_often_raises_no_false_alarms),
		cmocka_unit_test(test_three_percent_is_found_and_has_its_sign),
		cmocka_unit_test(test_the_looks_share_the_risk),
		cmocka_unit_test(test_the_interval_is_the_sign_tests),
		cmocka_unit_test(test_zeros_and_doubts),
		cmocka_unit_test(test_turns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
