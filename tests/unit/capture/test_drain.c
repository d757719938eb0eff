#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/io.h"
#include "capture/drain.h"

enum {
	RING_SIZE = 64 << 20,
	STACK_SIZE = 32768,
	STACK_USED = 20000,
	SAMPLES = 1500
};

static const struct perf_event_attr attr = {
	.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STACK_USER,
	.sample_stack_user = STACK_SIZE,
	.sample_id_all = true,
};

static int map_ring(struct host *host, int fd, size_t size, void **ret)
{
	*ret = g_malloc0(size);
	return 0;
}

static void unmap_ring(struct host *host, void *ring, size_t size)
{
	g_free(ring);
}

static void write_as_kernel(struct ring *ring, const void *record)
{
	size_t size = ((const struct perf_event_header *)record)->size;
	size_t offset = ring->control->data_head % ring->size;
	size_t first = MIN(size, ring->size - offset);

	memcpy((uint8_t *)ring->data + offset, record, first);
	memcpy((uint8_t *)ring->data, (const uint8_t *)record + first, size - first);
	ring->control->data_head += size;
}

// The first sample wraps around the end of the ring, and a COMM follows the last.
static void fill(struct ring *ring)
{
	g_autofree uint8_t *stack = g_malloc(STACK_SIZE), *record = g_malloc(RECORD_MAX_SIZE);
	g_autoptr(GByteArray) comm = g_byte_array_new();

	ring->tail = ring->control->data_head = ring->size - 1000;
	for (size_t i = 0; i < STACK_SIZE; i++)
		stack[i] = i % 251;
	for (uint64_t time = 0; time < SAMPLES; time++) {
		sample_encode(&attr,
			      &(struct perf_sample){ .time = time,
						     .stack = stack,
						     .stack_size = STACK_SIZE,
						     .stack_dyn_size = STACK_USED },
			      record);
		write_as_kernel(ring, record);
	}
	comm_encode(comm, &attr, &(struct sample_id){ .time = SAMPLES },
		    &(struct comm_record){ .comm = "last" });
	write_as_kernel(ring, comm->data);
}

static void check_queue(struct queue *queue, struct drain_costs costs)
{
	uint64_t samples = 0, shortened = 0, others = 0, previous_size = STACK_USED;
	struct perf_sample sample;

	queue_collect(queue);
	for (struct queued_record item; queue_pop(queue, &item);) {
		if (item.record->type != PERF_RECORD_SAMPLE) {
			others++;
			continue;
		}
		assert_true(sample_decode(&attr, item.record, &sample));
		assert_int_equal(sample.time, samples++);
		assert_in_range(sample.stack_dyn_size, 0, previous_size);
		assert_int_equal(sample.stack_size, sample.stack_dyn_size);
		for (size_t i = 0; i < sample.stack_dyn_size; i += 97)
			assert_int_equal(sample.stack[i], i % 251);
		previous_size = sample.stack_dyn_size;
		shortened += sample.stack_dyn_size < STACK_USED;
	}
	assert_int_equal(others, 1);
	assert_int_equal(costs.shortened, shortened);
	assert_int_equal(costs.lost, SAMPLES - samples);
}

static struct drain_costs drain_with_limit(size_t backlog_limit)
{
	struct host host = { .map_ring = map_ring, .unmap_ring = unmap_ring };
	struct recording *layout =
		recording_create_live(&(struct recorded_event){ .attr = attr, .name = "test" }, 1,
				      &(struct features){ 0 });
	struct descriptor descriptor = { .fd = eventfd(0, 0) };
	struct drain_options options = { .layout = layout,
					 .queue = queue_create(),
					 .backlog_limit = backlog_limit,
					 .wake_fd = -1 };
	struct drain *drain = NULL;

	assert_null(rings_create(&host, &descriptor, 1, (struct ring_sizes){ RING_SIZE },
				 &options.rings));
	fill(rings_at(options.rings, 0));
	assert_null(drain_start(&options, &drain));
	drain_stop(drain);

	struct drain_costs costs = drain_take_costs(drain, 0);
	const struct perf_event_mmap_page *control = rings_at(options.rings, 0)->control;
	assert_int_equal(control->data_tail, control->data_head);
	check_queue(options.queue, costs);
	drain_destroy(drain);
	rings_destroy(options.rings);
	queue_destroy(options.queue);
	recording_close(layout);
	close(descriptor.fd);
	return costs;
}

static void test_with_room_every_stack_is_whole(void **state)
{
	struct drain_costs costs = drain_with_limit(256 << 20);

	assert_int_equal(costs.shortened + costs.lost, 0);
}

static void test_stacks_are_shortened_before_samples_are_lost(void **state)
{
	struct drain_costs costs = drain_with_limit(4 << 20);

	assert_in_range(costs.shortened, SAMPLES / 2, SAMPLES - 1);
	assert_int_equal(costs.lost, 0);
}

static void test_a_full_queue_loses_only_samples(void **state)
{
	assert_in_range(drain_with_limit(1024).lost, SAMPLES / 2, SAMPLES - 1);
}

static void test_many_full_rings_come_out_whole_and_in_order(void **state)
{
	struct host host = { .map_ring = map_ring, .unmap_ring = unmap_ring };
	AUTO(recording_closep)
	struct recording *layout =
		recording_create_live(&(struct recorded_event){ .attr = attr, .name = "test" }, 1,
				      &(struct features){ 0 });
	AUTO(closep) int fd = eventfd(0, 0);
	struct descriptor descriptors[] = { { .fd = fd, .cpu = 0 },
					    { .fd = fd, .cpu = 1 },
					    { .fd = fd, .cpu = 2 } };
	const size_t ring_count = ARRAY_LEN(descriptors);
	struct drain_options options = {
		.layout = layout, .queue = queue_create(), .backlog_limit = SIZE_MAX, .wake_fd = -1
	};
	struct drain *drain = NULL;
	uint64_t taken = 0;

	assert_null(rings_create(&host, descriptors, ring_count, (struct ring_sizes){ RING_SIZE },
				 &options.rings));
	for (size_t i = 0; i < ring_count; i++)
		fill(rings_at(options.rings, i));
	assert_null(drain_start(&options, &drain));
	drain_stop(drain);
	queue_collect(options.queue);
	for (struct queued_record item; queue_pop(options.queue, &item);)
		assert_int_equal(recording_time_of(layout, item.record), taken++ / ring_count);
	assert_int_equal(taken, (SAMPLES + 1) * ring_count);
	drain_destroy(drain);
	rings_destroy(options.rings);
	queue_destroy(options.queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_with_room_every_stack_is_whole),
		cmocka_unit_test(test_stacks_are_shortened_before_samples_are_lost),
		cmocka_unit_test(test_a_full_queue_loses_only_samples),
		cmocka_unit_test(test_many_full_rings_come_out_whole_and_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
