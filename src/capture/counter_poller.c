#include "capture/counter_poller.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/io.h"
#include "capture/queue.h"
#include "capture/series.h"
#include "capture/thread.h"
#include "host/process/limits.h"
#include "perfdata/records.h"

struct counter_poller {
	struct series *series;
	struct queue *queue;
	GByteArray *notes;
	uint64_t first_deadline, interval_ns;
	int priority;
	int timer;
	atomic_bool stopping;
	struct thread thread;
};

static void read_counters(struct counter_poller *poller, bool late)
{
	const note_read_list *reads = series_read(poller->series, late);

	note_encode_reads(g_byte_array_set_size(poller->notes, 0), reads->items, reads->count);
	FOR_EACH_RECORD(note, poller->notes->data, poller->notes->len) {
		memcpy(queue_reserve(poller->queue, 0), note, note->size);
		queue_push(poller->queue, 0, 0, 0);
	}
	queue_publish(poller->queue, 0);
}

static void *read_on_time(void *argument)
{
	struct counter_poller *poller = argument;
	uint64_t deadline = poller->first_deadline;
	uint64_t ticks;

	thread_make_realtime(poller->priority);
	while (TEMP_FAILURE_RETRY(read(poller->timer, &ticks, sizeof(ticks))) > 0 &&
	       !poller->stopping) {
		read_counters(poller,
			      clock_ns(CLOCK_MONOTONIC) > deadline + poller->interval_ns / 2);
		deadline += ticks * poller->interval_ns;
	}
	return NULL;
}

static struct timespec as_timespec(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };
}

static void set_timer(struct counter_poller *poller, uint64_t first)
{
	struct itimerspec times = { .it_value = as_timespec(first),
				    .it_interval = as_timespec(poller->interval_ns) };

	timerfd_settime(poller->timer, TFD_TIMER_ABSTIME, &times, NULL);
}

struct error *counter_poller_start(const struct opened_plan *opened,
				   const struct sample_clock *clock, uint64_t interval_ns,
				   int priority, struct counter_poller **ret)
{
	int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	if (timer < 0)
		return error_os(errno, "create the timer for counter reads");

	struct counter_poller *poller = g_new(struct counter_poller, 1);
	*poller = (struct counter_poller){ .series = series_create(opened, clock),
					   .queue = queue_create(),
					   .notes = g_byte_array_new(),
					   .interval_ns = interval_ns,
					   .priority = priority,
					   .timer = timer };
	read_counters(poller, false);
	poller->first_deadline = clock_ns(CLOCK_MONOTONIC) + interval_ns;
	set_timer(poller, poller->first_deadline);

	struct error *err = thread_start(&poller->thread, "counter-reading", read_on_time, poller);
	if (err)
		counter_poller_destroy(poller);
	else
		*ret = poller;
	return err;
}

static void end_thread(struct counter_poller *poller)
{
	poller->stopping = true;
	set_timer(poller, 1); // Long past, so it fires now.
	thread_join(&poller->thread);
}

void counter_poller_stop(struct counter_poller *poller)
{
	end_thread(poller);
	read_counters(poller, false);
}

void counter_poller_destroy(struct counter_poller *poller)
{
	if (!poller)
		return;
	end_thread(poller);
	close(poller->timer);
	series_destroy(poller->series);
	queue_destroy(poller->queue);
	g_byte_array_unref(poller->notes);
	g_free(poller);
}

void counter_poller_collect(struct counter_poller *poller, GByteArray *out)
{
	queue_collect(poller->queue);
	for (struct queued_record note; queue_pop(poller->queue, &note);)
		g_byte_array_append(out, (const void *)note.record, note.record->size);
}
