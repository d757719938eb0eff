#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/macros.h"
#include "capture/queue.h"

struct numbered {
	struct perf_event_header header;
	uint64_t number;
};

static void push(struct queue *queue, uint64_t time, uint64_t number, uint16_t size)
{
	*(struct numbered *)queue_reserve(queue, 0) = (struct numbered){ { .size = size }, number };
	queue_push(queue, 0, time, 0);
}

static void expect(struct queue *queue, const char *numbers)
{
	g_autoptr(GString) popped = g_string_new(NULL);

	queue_collect(queue);
	for (struct queued_record item; queue_pop(queue, &item);)
		g_string_append_c(popped,
				  (char)('0' + ((const struct numbered *)item.record)->number));
	assert_string_equal(popped->str, numbers);
}

static void test_records_leave_in_order_up_to_the_promise(void **state)
{
	struct queue *queue = queue_create();

	push(queue, 30, 1, 16);
	push(queue, 10, 2, 16);
	push(queue, 10, 3, 16);
	expect(queue, "");
	queue_publish(queue, 20);
	expect(queue, "23");
	push(queue, 30, 4, 16);
	push(queue, 25, 5, 16);
	push(queue, 5, 6, 16); // Later than promised.
	push(queue, 99, 7, 16);
	queue_publish(queue, 30);
	expect(queue, "6514");
	queue_destroy(queue);
}

enum {
	RECORDS = 20000
};

static void *produce(void *queue)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	// Each pair is swapped, and the sizes range over all that a record can have.
	for (uint64_t i = 0; i < RECORDS; i++) {
		push(queue, i ^ 1, i ^ 1, i % 50 ? 16 : 8 * g_rand_int_range(random, 2, 8192));
		if (i % 2 && !g_rand_int_range(random, 0, 100))
			queue_publish(queue, i);
	}
	queue_publish(queue, UINT64_MAX);
	return NULL;
}

static void test_nothing_is_lost_between_threads(void **state)
{
	struct queue *queue = queue_create();
	pthread_t producer;

	assert_int_equal(pthread_create(&producer, NULL, produce, queue), 0);
	for (uint64_t next = 0; next < RECORDS; sched_yield()) {
		queue_collect(queue);
		for (struct queued_record item; queue_pop(queue, &item);)
			assert_int_equal(((const struct numbered *)item.record)->number, next++);
	}
	pthread_join(producer, NULL);
	assert_int_equal(queue_backlog(queue), 0);
	queue_destroy(queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_records_leave_in_order_up_to_the_promise),
		cmocka_unit_test(test_nothing_is_lost_between_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
