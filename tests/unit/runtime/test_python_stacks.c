#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "runtime/python/stacks.h"

enum {
	THREAD = 7,
	NONE = -1,
};

// In microseconds, and in the order in which they are read. The second interrupted the third.
static const struct {
	uint64_t since, time;
} readings[] = { { 1000, 1000 }, { 5600, 5600 }, { 5000, 9000 }, { 12000, 12000 } };

static void test_a_sample_gets_the_frames_that_were_read_for_it(void **state)
{
	static const struct {
		uint64_t time;
		bool is_wait;
		int reading;
	} samples[] = { { 1003, false, 0 },  { 3000, true, NONE },  { 5001, true, 2 },
			{ 5600, false, 1 },  { 10000, true, NONE }, { 11000, false, NONE },
			{ 12001, false, 3 }, { 13000, false, NONE } };
	g_autofree struct python_stack *report = g_new0(struct python_stack, 1);
	struct python_stacks stacks;

	python_stacks_init(&stacks, NULL);
	for (size_t i = 0; i < ARRAY_LEN(readings); i++) {
		*report = (struct python_stack){ PYTHON_STACK, THREAD, readings[i].since * 1000,
						 readings[i].time * 1000, .thread_id = i };
		python_stacks_take(&stacks, report, offsetof(struct python_stack, frames));
	}
	for (size_t i = 0; i < ARRAY_LEN(samples); i++) {
		struct perf_sample sample = { .tid = THREAD,
					      .time = samples[i].time * 1000,
					      .raw_size = samples[i].is_wait };
		const struct python_stack *found = python_stacks_exact(&stacks, &sample);
		int reading = found ? (int)found->thread_id : NONE;

		assert_int_equal(reading, samples[i].reading);
	}
	python_stacks_clear(&stacks);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_a_sample_gets_the_frames_that_were_read_for_it) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
