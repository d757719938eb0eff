#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "query/compare/change.h"

enum {
	FUNCTIONS = 8,
	SAMPLES = 2000,
	PERIOD = 250000,
	TRIALS = 300
};

// Function n takes half of the time that those before it leave. Runs differ in speed by `scatter`.
static void simulate_recording(GRand *random, double scatter, double first_function_factor,
			       enum side side, struct sample_tally tallies[FUNCTIONS][SIDES])
{
	double speed = 1 + scatter * sqrt(3) * g_rand_double_range(random, -1, 1);
	double extra = (first_function_factor - 1) / 2;
	uint64_t total = (uint64_t)(SAMPLES * speed * (1 + extra)), hits[FUNCTIONS] = { 0 };

	for (uint64_t i = 0; i < total; i++) {
		double place = g_rand_double_range(random, 0, 1 + extra);

		hits[(int)CLAMP(-log2(place), 0, FUNCTIONS - 1)]++;
	}
	for (int i = 0; i < FUNCTIONS; i++)
		tally_add(tallies[i], side, (struct amount){ hits[i], hits[i] * PERIOD },
			  (struct sampled){ { total, total * PERIOD }, 1 });
}

// The fraction of comparisons in which any function is flagged.
static double flagged(size_t repeats, double scatter, double factor)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	const struct noise noise = {
		{ repeats, repeats }, PERIOD, .drift = 0.025, .turns = { repeats, repeats > 1 }
	};
	int count = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		struct sample_tally tallies[FUNCTIONS][SIDES] = { 0 };
		bool any = false;
		double whole = 0;

		for (size_t i = 0; i < repeats; i++) {
			simulate_recording(random, scatter, 1, BEFORE, tallies);
			simulate_recording(random, scatter, factor, AFTER, tallies);
		}
		for (int i = 0; i < FUNCTIONS; i++)
			whole += tallies_period(tallies[i]);
		for (int i = 0; i < FUNCTIONS; i++)
			any |= change_between(tallies[i], &noise,
					      share_of_risk(tallies_period(tallies[i]), whole))
				       .difference.significant;
		count += any;
	}
	return (double)count / TRIALS;
}

static void test_false_findings_stay_within_the_risk(void **state)
{
	assert_true(flagged(1, 0.025, 1) <= 0.05);
	assert_true(flagged(5, 0.10, 1) <= 0.05);
}

static void test_a_real_change_is_found(void **state)
{
	assert_true(flagged(1, 0.025, 1.2) >= 0.9);
	assert_true(flagged(5, 0.025, 1.1) >= 0.9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_false_findings_stay_within_the_risk),
		cmocka_unit_test(test_a_real_change_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
