#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "capture/softirq_history.h"

static void a_burst_stays_in_its_interval_and_on_its_cpu(void **state)
{
	struct softirq_history *history = softirq_history_create(2);

	softirq_history_add(history, 1000, (uint32_t[]){ 7, UINT32_MAX - 9 });
	softirq_history_add(history, 1100, (uint32_t[]){ 7, 40 });
	softirq_history_add(history, 1500, (uint32_t[]){ 107, 40 });
	assert_true(softirq_history_rate(history, 0, 1100) == 0);
	assert_true(softirq_history_rate(history, 1, 1100) == 0.5);
	assert_true(softirq_history_rate(history, 0, 1101) == 0.25);
	assert_true(softirq_history_rate(history, 1, 1101) == 0);
	assert_true(isnan(softirq_history_rate(history, 1, 999)));
	assert_true(isnan(softirq_history_rate(history, 1, 1501)));
	softirq_history_destroy(history);
}

static void what_is_forgotten_has_no_rate(void **state)
{
	struct softirq_history *history = softirq_history_create(1);

	assert_true(isnan(softirq_history_rate(history, 0, 1)));
	for (uint32_t i = 1; i <= 1000; i++)
		softirq_history_add(history, i, (uint32_t[]){ i * i });
	for (uint32_t i = 980; i <= 1000; i++)
		assert_true(softirq_history_rate(history, 0, i) == 2 * i - 1);
	assert_true(isnan(softirq_history_rate(history, 0, 500)));
	softirq_history_destroy(history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_burst_stays_in_its_interval_and_on_its_cpu),
		cmocka_unit_test(what_is_forgotten_has_no_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
