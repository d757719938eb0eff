#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "count/calibration.h"

// Costs scatter by a tenth around `cost`.
static probe_hit_list hits_of(enum accounting_source source, int count, double cost)
{
	probe_hit_list hits = { 0 };

	for (int i = 0; i < count; i++) {
		struct probe_hit hit = { source, .interrupts = 1,
					 .cost = cost * (i % 2 ? 1.1 : 0.9) };

		vec_push(&hits, hit);
	}
	return hits;
}

static void add_burst(struct calibration *calibration, enum accounting_source source, int count,
		      double cost)
{
	AUTO(vec_clear) probe_hit_list hits = hits_of(source, count, cost);

	calibration_add(calibration, &hits);
}

static struct entry_cost timer_cost(const struct calibration *calibration)
{
	return calibration_cost(calibration, SOURCE_local_timer, ACCOUNTING_CLOCK);
}

static void test_each_kind_has_its_own_cost(void **state)
{
	add_burst(*state, SOURCE_local_timer, 100, 9000);
	add_burst(*state, SOURCE_reschedule, 100, 3000);
	assert_float_equal(timer_cost(*state).cost, 9000, 1);
	assert_in_range(timer_cost(*state).margin, 170, 190);
	assert_float_equal(calibration_cost(*state, SOURCE_reschedule, ACCOUNTING_CLOCK).cost, 3000,
			   1);
	assert_false(calibration_cost(*state, SOURCE_local_timer, ACCOUNTING_CLOCK + 1).known);
}

static void test_the_cost_follows_the_latest_bursts(void **state)
{
	for (int i = 0; i < 40; i++)
		add_burst(*state, SOURCE_local_timer, 300, 1000);
	add_burst(*state, SOURCE_local_timer, 300, 2000);
	assert_float_equal(timer_cost(*state).cost, 1500, 1);
	assert_true(timer_cost(*state).margin >= 500);
	add_burst(*state, SOURCE_local_timer, 300, 2000);
	assert_float_equal(timer_cost(*state).cost, 2000, 1);
}

static void test_a_pause_of_the_host_is_no_interrupt_cost(void **state)
{
	AUTO(vec_clear) probe_hit_list hits = hits_of(SOURCE_local_timer, 200, 1000);

	hits.items[0].cost = 5e6;
	calibration_add(*state, &hits);
	assert_in_range(timer_cost(*state).cost, 1000, 1100);
}

static void test_a_rare_event_has_a_cost_only_once_it_recurs(void **state)
{
	AUTO(vec_clear) probe_hit_list hits = hits_of(SOURCE_local_timer, 494, 0);
	struct probe_hit *first = &hits.items[0];

	first[0].interrupts = 7;
	first[0].cost = first[1].cost = 1;
	calibration_add(*state, &hits);
	calibration_add(*state, &hits);
	assert_true(timer_cost(*state).known);
	assert_true(timer_cost(*state).cost == 0);
	assert_true(timer_cost(*state).margin > 0);

	first[2].cost = 1;
	calibration_add(*state, &hits);
	calibration_add(*state, &hits);
	assert_float_equal(timer_cost(*state).cost, 3.0 / 500, 1e-6);
}

static void test_too_few_hits_give_no_cost_or_a_doubtful_one(void **state)
{
	AUTO(vec_clear) probe_hit_list provoked = hits_of(SOURCE_call_function_single, 100, 500);

	add_burst(*state, SOURCE_local_timer, 2, 9000);
	assert_false(timer_cost(*state).known);
	calibration_set_fallback(*state, &provoked);
	assert_float_equal(timer_cost(*state).cost, 500, 1);
	assert_float_equal(timer_cost(*state).margin, 500, 1);
}

static void test_a_few_long_gaps_take_nothing_from_the_task(void **state)
{
	AUTO(vec_clear) probe_hit_list provoked = hits_of(SOURCE_call_function_single, 100, 3000);
	AUTO(vec_clear) probe_hit_list scattered = hits_of(SOURCE_local_timer, 4, 100000);

	calibration_set_fallback(*state, &provoked);
	scattered.items[0].cost = 1e6;
	calibration_add(*state, &scattered);
	assert_in_range(timer_cost(*state).cost, 2999, 3001);
	assert_in_range(timer_cost(*state).margin, 2999, 3001);
	add_burst(*state, SOURCE_reschedule, 6, 360000);
	assert_in_range(calibration_cost(*state, SOURCE_reschedule, ACCOUNTING_CLOCK).cost, 2999,
			3001);
}

static int create(void **state)
{
	*state = calibration_create();
	return 0;
}

static int destroy(void **state)
{
	calibration_destroy(*state);
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create, destroy)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_each_kind_has_its_own_cost),
		TEST(test_the_cost_follows_the_latest_bursts),
		TEST(test_a_pause_of_the_host_is_no_interrupt_cost),
		TEST(test_a_rare_event_has_a_cost_only_once_it_recurs),
		TEST(test_too_few_hits_give_no_cost_or_a_doubtful_one),
		TEST(test_a_few_long_gaps_take_nothing_from_the_task),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
