#include "capture/drain.h"

#include <stdatomic.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "base/parallel.h"
#include "capture/thread.h"
#include "host/process/limits.h"

enum {
	SHORTEST_ROUND_MS = 2,
	HURRIED_ROUND_MS = 5,
	SHORT_STACK = 2048, // Still reaches the callers of most leaves.
	// Starting a thread costs as much as copying a few hundred kilobytes.
	BYTES_FOR_A_HELPER = 8 << 20,
};

struct costs {
	_Atomic uint64_t shortened, lost;
};

struct drain {
	struct drain_options options;
	struct thread thread;
	struct costs *costs;	  // By event.
	_Atomic uint64_t newest;  // The latest time seen.
	atomic_bool *had_samples; // By ring, in the latest round.
	atomic_bool rings_were_tight, hurries;
	int round_ms;
	struct cpu_list walked_cpus; // In this round.
	unsigned int most_threads;
	struct ring_scratch *scratches; // By thread.
};

// The kernel reserves the whole requested size for each stack, and usually fills little of it.
static bool copy_with_stack(struct drain *drain, unsigned int thread, size_t event,
			    const struct perf_event_header *record)
{
	const struct drain_options *options = &drain->options;
	const struct perf_event_attr *attr = &options->layout->events[event].attr;
	size_t backlog = queue_backlog(options->queue);
	struct perf_sample sample;

	if (!sample_decode(attr, record, &sample))
		return false;

	uint64_t room = backlog > options->backlog_limit / 4 * 3 ? 0 :
			backlog > options->backlog_limit / 2	 ? SHORT_STACK :
								   UINT64_MAX;
	if (sample.stack_dyn_size > room) {
		sample.stack_dyn_size = room;
		drain->costs[event].shortened++;
	}
	sample.stack_size = (sample.stack_dyn_size + 7) & ~UINT64_C(7);
	return sample_encode(attr, &sample, queue_reserve(options->queue, thread));
}

// Whether the queue can do without the record, at the price of counting it as lost.
static bool is_expendable(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_SWITCH ||
	       record->type == PERF_RECORD_SWITCH_CPU_WIDE;
}

// Returns the record's time.
static uint64_t enqueue(struct drain *drain, unsigned int thread,
			const struct perf_event_header *record)
{
	const struct drain_options *options = &drain->options;
	const struct recorded_event *events = options->layout->events;
	const struct recorded_event *event = recording_event_of(options->layout, record) ?: events;
	size_t index = event - events;
	struct sample_id id;

	sample_id_decode(&event->attr, record, &id);
	if (record->type != PERF_RECORD_SAMPLE &&
	    wait_source_is_foreign(options->waits, record, id.pid))
		return id.time;
	if (is_expendable(record) && queue_backlog(options->queue) > options->backlog_limit) {
		drain->costs[index].lost++;
		return id.time;
	}

	bool has_stack = record->type == PERF_RECORD_SAMPLE &&
			 event->attr.sample_type & PERF_SAMPLE_STACK_USER;
	if (!has_stack || !copy_with_stack(drain, thread, index, record))
		memcpy(queue_reserve(options->queue, thread), record, record->size);
	queue_push(options->queue, thread, id.time, index);
	return id.time;
}

static void enqueue_walked(void *context, const struct perf_event_header *record,
			   struct sample_id id, size_t event)
{
	struct drain *drain = context;
	struct queue *queue = drain->options.queue;

	drain->newest = MAX(drain->newest, id.time);
	cpu_list_add(&drain->walked_cpus, id.cpu);
	if (queue_backlog(queue) > drain->options.backlog_limit) {
		drain->costs[event].lost += record->type == PERF_RECORD_SAMPLE;
		return;
	}
	if (queue_backlog(queue) <= drain->options.backlog_limit / 2 ||
	    record->type != PERF_RECORD_SAMPLE || !copy_with_stack(drain, 0, event, record))
		memcpy(queue_reserve(queue, 0), record, record->size);
	queue_push(queue, 0, id.time, event);
}

// The kernel's unwinder wakes nobody, so rounds are kept short enough for its ring.
static void empty_walked(struct drain *drain)
{
	double share = kernel_walk_drain(drain->options.kernel_walk, enqueue_walked, drain);

	if (share > 0.25)
		drain->round_ms = MAX(drain->round_ms / 2, SHORTEST_ROUND_MS);
	else if (share < 0.05)
		drain->round_ms = MIN(drain->round_ms + 1, DRAIN_ROUND_MS);
}

static void empty_ring(void *context, size_t index, unsigned int thread)
{
	struct drain *drain = context;
	struct ring *ring = rings_at(drain->options.rings, index);
	bool had_samples =
		cpu_list_has(&drain->walked_cpus, rings_cpu(drain->options.rings, index));
	uint64_t newest = 0;

	if (ring_begin(ring))
		drain->rings_were_tight = true;
	for (const struct perf_event_header *record;
	     (record = ring_next(ring, &drain->scratches[thread]));) {
		uint64_t time = enqueue(drain, thread, record);

		had_samples |= record->type == PERF_RECORD_SAMPLE;
		newest = MAX(newest, time);
	}
	drain->had_samples[index] = had_samples;
	for (uint64_t seen = drain->newest;
	     seen < newest && !atomic_compare_exchange_weak(&drain->newest, &seen, newest);)
		continue;
}

static void empty_rings(struct drain *drain)
{
	size_t count = rings_count(drain->options.rings), waiting = 0;

	drain->walked_cpus = (struct cpu_list){ 0 };
	if (drain->options.kernel_walk)
		empty_walked(drain);
	for (size_t i = 0; i < count; i++)
		waiting += ring_waiting(rings_at(drain->options.rings, i));
	unsigned int threads =
		(unsigned int)MIN(1 + waiting / BYTES_FOR_A_HELPER, drain->most_threads);

	parallel_run(&(struct parallel_job){ count, threads, drain, empty_ring });
}

void drain_avoid_sampled_cpus(const struct drain *drain)
{
	struct cpu_list sampled = { 0 };

	if (!drain->options.steps_aside)
		return;
	for (size_t i = 0; i < rings_count(drain->options.rings); i++)
		if (drain->had_samples[i])
			cpu_list_add(&sampled, rings_cpu(drain->options.rings, i));
	thread_step_aside(&sampled);
}

static void *drain_rounds(void *argument)
{
	struct drain *drain = argument;
	const struct drain_options *options = &drain->options;

	bool realtime = thread_make_realtime(options->priority);

	while (rings_wait(options->rings, drain->hurries ? MIN(drain->round_ms, HURRIED_ROUND_MS) :
							   drain->round_ms)) {
		// Whatever is older than a record of the previous round was in its ring before this
		// round began, so by the end of this one we have it.
		uint64_t settled = drain->newest;

		empty_rings(drain);
		queue_publish(options->queue, settled - MIN(settled, options->lateness_ns));
		eventfd_write(options->wake_fd, 1);
		// Without that priority it might wait on the other CPU while a ring overflows.
		if (realtime)
			drain_avoid_sampled_cpus(drain);
	}
	empty_rings(drain);
	queue_publish(options->queue, UINT64_MAX);
	return NULL;
}

struct error *drain_start(const struct drain_options *options, struct drain **ret)
{
	struct drain *drain = g_new0(struct drain, 1);

	drain->options = *options;
	drain->round_ms = DRAIN_ROUND_MS;
	drain->most_threads =
		(unsigned int)CLAMP(rings_count(options->rings), 1,
				    MIN(parallel_thread_count(0), QUEUE_MOST_PRODUCERS));
	drain->scratches = g_new(struct ring_scratch, drain->most_threads);
	drain->costs = g_new0(struct costs, options->layout->event_count);
	drain->had_samples = g_new0(atomic_bool, rings_count(options->rings));

	struct error *err = thread_start(&drain->thread, "drain", drain_rounds, drain);
	if (err)
		drain_destroy(drain);
	else
		*ret = drain;
	return err;
}

uint64_t drain_lag_ns(const struct drain *drain)
{
	return DRAIN_LAG_MS * NSEC_PER_MSEC + drain->options.lateness_ns;
}

void drain_hurry(struct drain *drain, bool hurries)
{
	drain->hurries = hurries;
}

void drain_stop(struct drain *drain)
{
	rings_interrupt(drain->options.rings);
	thread_join(&drain->thread);
}

void drain_destroy(struct drain *drain)
{
	if (!drain)
		return;
	drain_stop(drain);
	g_free(drain->scratches);
	g_free(drain->costs);
	g_free(drain->had_samples);
	g_free(drain);
}

struct drain_costs drain_take_costs(struct drain *drain, size_t event)
{
	return (struct drain_costs){ .shortened =
					     atomic_exchange(&drain->costs[event].shortened, 0),
				     .lost = atomic_exchange(&drain->costs[event].lost, 0) };
}

bool drain_rings_were_tight(const struct drain *drain)
{
	return drain->rings_were_tight;
}
