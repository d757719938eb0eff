#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <time.h>

#include <cmocka.h>

#include "capture/series.h"

// Two boxes of one uncore counter on each of two sockets; the second box counts in double units.
enum {
	SOURCES = 4,
	FAILS = -1
};

struct scripted_host {
	struct host host;
	const int64_t (*totals)[3]; // By descriptor: value, time enabled, time running.
};

static ssize_t read_event(struct host *host, int fd, void *buffer, size_t size)
{
	const int64_t *totals = ((struct scripted_host *)host)->totals[fd];

	if (totals[0] == FAILS)
		return -EIO;
	memcpy(buffer, totals, 3 * sizeof(*totals));
	return 3 * sizeof(*totals);
}

static const struct {
	int64_t totals[SOURCES][3];
	uint64_t values[2];
	uint16_t flags[2];
} steps[] = {
	// The baseline counts for nothing.
	{ { { 5, 1, 1 }, { 5, 1, 1 }, { 5, 1, 1 }, { 5, 1, 1 } }, { 0, 0 } },
	{ { { 15, 2, 2 }, { 25, 2, 2 }, { 6, 2, 2 }, { 7, 2, 2 } }, { 12, 24 } },
	// One box fails, and the next read of its socket makes up for both boxes.
	{ { { 20, 3, 3 }, { 26, 3, 3 }, { FAILS }, { 7, 3, 3 } },
	  { 0, 1 },
	  { NOTE_READ_FAILED, 0 } },
	{ { { 21, 4, 4 }, { 26, 4, 4 }, { 8, 4, 4 }, { 7, 4, 4 } }, { 10, 0 } },
	// A box that ran half the time is doubled. One that never ran has counted nothing yet.
	{ { { 31, 6, 5 }, { 26, 6, 4 }, { 8, 6, 6 }, { 7, 6, 6 } },
	  { 20, 0 },
	  { NOTE_READ_MULTIPLEXED, NOTE_READ_FAILED } },
	{ { { 31, 8, 7 }, { 29, 8, 5 }, { 8, 8, 8 }, { 7, 8, 8 } },
	  { 0, 12 },
	  { 0, NOTE_READ_MULTIPLEXED } },
};

static void test_boxes_merge_and_totals_stay_exact(void **state)
{
	const struct perf_event_attr attr = { .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
							     PERF_FORMAT_TOTAL_TIME_RUNNING };
	struct scripted_host host = { .host.read_event = read_event };
	struct plan_event events[] = { { .attr = attr, .role = EVENT_COUNTED, .scale = 64 },
				       { .attr = attr, .role = EVENT_COUNTED, .scale = 128 } };
	struct plan plan = { .events = events,
			     .event_count = 2,
			     .counters = &(struct plan_counter){ 0 },
			     .counter_count = 1 };
	struct descriptor descriptors[SOURCES] = { { .event = 0, .cpu = 0, .fd = 0 },
						   { .event = 0, .cpu = 28, .fd = 1 },
						   { .event = 1, .cpu = 0, .fd = 2 },
						   { .event = 1, .cpu = 28, .fd = 3 } };
	struct opened_plan opened = {
		.host = &host.host, .plan = &plan, .descriptors = descriptors, .count = SOURCES
	};
	struct series *series =
		series_create(&opened, &(struct sample_clock){ .id = CLOCK_MONOTONIC });
	uint64_t good_times[2] = { 0 };

	for (size_t step = 0; step < ARRAY_LEN(steps); step++) {
		host.totals = steps[step].totals;

		const note_read_list *reads = series_read(series, false);
		assert_int_equal(reads->count, 2);
		for (size_t socket = 0; socket < 2; socket++) {
			const struct note_read *read = &reads->items[socket];

			assert_int_equal(read->cpu, 28 * socket);
			assert_int_equal(read->value, steps[step].values[socket]);
			assert_int_equal(read->flags, steps[step].flags[socket]);
			if (read->flags & NOTE_READ_FAILED)
				continue;
			assert_int_equal(read->duration,
					 step ? read->time - good_times[socket] : 0);
			good_times[socket] = read->time;
		}
	}
	series_destroy(series);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_boxes_merge_and_totals_stay_exact) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
