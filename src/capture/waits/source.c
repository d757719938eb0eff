#include "capture/waits/source.h"

#include "base/io.h"
#include "capture/state.h"
#include "capture/waits/poller.h"
#include "capture/waits/snapshot.h"
#include "host/bpf/waits.h"
#include "host/process/proc.h"

enum {
	// Each report costs about what a sample does, and a blocked wait takes two.
	SAMPLES_PER_REPORT = 8
};

struct wait_source {
	struct capture *capture;
	size_t event;
	VEC(struct target_thread) threads;
	struct wait_timer *timer; // Or else the poller is used.
	struct poller *poller;
	bool is_on, has_warned;
	uint64_t missed;
	uint64_t reported_at; // The open waits, on the monotonic clock.

	pthread_mutex_t lock;
	GQueue ready; // struct queued_record, oldest first.
};

static bool is_filtered(const struct wait_source *source)
{
	return source->capture->plan->events->is_filtered;
}

// The threads that are followed hand that on, and a second list has those that were born before.
static struct error *follow_target(struct wait_source *source)
{
	const struct capture *capture = source->capture;
	struct target now;

	vec_for_each(thread, &source->threads)
		wait_timer_want(source->timer, thread->tid, capture->plan->scope == SCOPE_WORKLOAD);
	struct error *err = wait_timer_pass(source->timer, PASS_FOLLOW, 0, NULL);

	if (err || capture->plan->scope != SCOPE_THREADS)
		return err;
	error_free(target_resolve(&capture->options.target, &now));
	for (size_t i = 0; i < now.thread_count; i++)
		wait_timer_want(source->timer, now.threads[i].tid, false);
	target_deinit(&now);
	if ((err = wait_timer_pass(source->timer, PASS_FOLLOW, 0, NULL)))
		return err;
	// The threads' own events are tried next, and tell the user.
	return is_filtered(source) && !wait_source_has_threads(source) ?
		       error_new("the target has ended") :
		       NULL;
}

// Timers that start together first fire milliseconds later, and would miss a command's start. So
// they run while the programs load and no thread is followed, and keep their phases when they stop.
static struct error *run_timers(const struct wait_source *source, bool on)
{
	return is_filtered(source) ? opened_plan_enable(source->capture->opened, on) : NULL;
}

static struct error *open_timer(struct wait_source *source)
{
	const struct capture *capture = source->capture;
	const struct plan_request *request = &capture->options.request;
	const fd_list *cgroups = &capture->cgroup_fds;
	uint64_t frequency = MIN(request->frequency ?: PLAN_DEFAULT_FREQUENCY,
				 capture->machine->max_sample_rate);

	if (cgroups->count > 1)
		return error_new("BPF follows only one cgroup");
	if (is_filtered(source) &&
	    (hooks_stub_of(&capture->helpers.hooks, 0) < 0 || capture->helpers.hook_status))
		return error_new("no BPF program can see the samples");
	const struct wait_timer_options options = {
		.scope = request->scope != SCOPE_CPUS ? FOLLOW_TASKS :
			 cgroups->count		      ? FOLLOW_CGROUP :
							FOLLOW_ALL,
		.cgroup_fd = cgroups->count ? cgroups->items[0] : -1,
		.inherit = !request->no_inherit && request->scope != SCOPE_CPUS,
		.cpu_count = capture->machine->possible_cpus,
		.thread_count = source->threads.count,
		.hooks = &capture->helpers.hooks,
		.filters = is_filtered(source),
		.reports_a_second = frequency * cpu_list_count(&capture->cpus) / SAMPLES_PER_REPORT,
	};
	struct error *err = run_timers(source, true)			      ?:
				    wait_timer_open(&options, &source->timer) ?:
				    run_timers(source, false)		      ?:
										follow_target(source);

	for (size_t i = 0; !err && i < capture->opened->count; i++) {
		const struct descriptor *descriptor = &capture->opened->descriptors[i];

		if (descriptor->event == source->event)
			err = wait_timer_set_output(source->timer, descriptor->cpu, descriptor->fd);
	}
	return err;
}

struct error *wait_source_open(struct capture *capture, struct wait_source **ret)
{
	struct wait_source *source = *ret = g_new(struct wait_source, 1);
	pid_t command =
		capture->plan->scope == SCOPE_WORKLOAD ? workload_pid(capture->workload) : 0;

	*source = (struct wait_source){ capture, .lock = PTHREAD_MUTEX_INITIALIZER };
	while (!capture->plan->events[source->event].waits)
		source->event++;
	for (size_t i = 0; i < capture->target.thread_count; i++)
		vec_push(&source->threads, capture->target.threads[i]);
	if (command)
		vec_push(&source->threads, (struct target_thread){ command, command });
	return capture->options.request.waits == WAITS_TIMED ? open_timer(source) : NULL;
}

static void free_queued(void *item)
{
	g_free((void *)((struct queued_record *)item)->record);
	g_free(item);
}

void wait_source_close(struct wait_source *source)
{
	if (!source)
		return;
	poller_stop(source->poller);
	wait_timer_close(source->timer);
	g_queue_clear_full(&source->ready, free_queued);
	vec_free(&source->threads);
	g_free(source);
}

static void deliver(void *context, uint64_t time, struct perf_event_header *record)
{
	struct wait_source *source = context;
	struct queued_record item = { time, source->event, record };

	pthread_mutex_lock(&source->lock);
	GList *earlier = source->ready.tail;

	while (earlier && ((struct queued_record *)earlier->data)->time > time)
		earlier = earlier->prev;
	g_queue_insert_after(&source->ready, earlier, g_memdup2(&item, sizeof(item)));
	pthread_mutex_unlock(&source->lock);
}

bool wait_source_next(struct wait_source *source, uint64_t until, struct queued_record *ret)
{
	pthread_mutex_lock(&source->lock);
	const struct queued_record *first = g_queue_peek_head(&source->ready);
	g_autofree struct queued_record *taken =
		first && first->time <= until ? g_queue_pop_head(&source->ready) : NULL;

	pthread_mutex_unlock(&source->lock);
	if (taken)
		*ret = *taken;
	return taken;
}

static void deliver_open_wait(struct wait_source *source, const struct open_wait *wait,
			      uint64_t now)
{
	struct blocked_thread blocked = { 0 };

	if (source->capture->helpers.runtimes)
		runtimes_note_waiting(source->capture->helpers.runtimes, (int32_t)wait->pid,
				      source->reported_at);
	if (!wait->has_registers)
		proc_blocked_thread((pid_t)wait->tid, false, &blocked);
	const struct snapshot snapshot = {
		.pid = (int32_t)wait->pid,
		.tid = (int32_t)wait->tid,
		.time = now,
		.report = { .blocked_ns = wait->is_runnable ? 0 : wait->length_ns,
			    .runnable_ns = wait->is_runnable ? wait->length_ns : 0 },
		.kernel_frames = (const uint64_t *)wait->frames,
		.kernel_frame_count = wait->frame_count,
		.saved_registers = wait->has_registers ? (const uint64_t *)wait->registers : NULL,
		.sp = blocked.sp,
		.pc = blocked.pc,
	};

	deliver(source, now,
		snapshot_take(&source->capture->ring_layout->events[source->event], &snapshot));
}

struct error *wait_source_report_open(struct wait_source *source, uint64_t shortest_ns)
{
	g_autoptr(GByteArray) waits = g_byte_array_new();
	uint64_t now = sample_clock_now(&source->capture->clock);

	source->reported_at = clock_ns(CLOCK_MONOTONIC);
	struct error *err =
		source->timer && source->is_on ?
			wait_timer_pass(source->timer, PASS_REPORT, shortest_ns, waits) :
			NULL;

	for (size_t i = 0; i < waits->len / sizeof(struct open_wait); i++)
		deliver_open_wait(source, (const struct open_wait *)(void *)waits->data + i, now);
	return err;
}

static struct error *start_poller(struct wait_source *source)
{
	struct capture *capture = source->capture;

	return poller_start(&(struct poller_options){ &capture->ring_layout->events[source->event],
						      &capture->clock, source->threads.items,
						      source->threads.count,
						      !capture->options.request.no_inherit,
						      capture->plan->scope == SCOPE_WORKLOAD,
						      deliver, source },
			    &source->poller);
}

struct error *wait_source_switch(struct wait_source *source, bool on)
{
	struct error *err = NULL;

	if (source->is_on == on)
		return NULL;
	if (on)
		err = source->timer ? wait_timer_pass(source->timer, PASS_RESTART, 0, NULL) :
				      start_poller(source);
	else
		err = wait_source_report_open(source, 0);
	if (!on && poller_stop(TAKE(source->poller)) && !source->has_warned) {
		source->has_warned = true;
		capture_notice(
			source->capture,
			"some waits have no stack, as this user may not trace their threads; "
			"run the program as the command, or see kernel.yama.ptrace_scope");
	}
	source->is_on = on;
	return err;
}

void wait_source_attend(struct wait_source *source)
{
	if (!source->timer)
		return;
	wait_timer_adjust_period(source->timer);
	if (wait_timer_tasks_missed(source->timer) && !source->has_warned) {
		source->has_warned = true;
		capture_notice(
			source->capture,
			"the table of threads overflowed, as it may beyond 10,000, and some are missing");
	}
}

uint64_t wait_source_take_missed(struct wait_source *source)
{
	uint64_t before = source->missed;

	source->missed = wait_timer_reports_missed(source->timer);
	return source->missed - before;
}

bool wait_source_has_threads(const struct wait_source *source)
{
	return wait_timer_has_threads(source->timer);
}

bool wait_source_follows(const struct wait_source *source, pid_t pid)
{
	return wait_timer_follows(source->timer, pid);
}

bool wait_source_is_foreign(const struct wait_source *source,
			    const struct perf_event_header *record, pid_t pid)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_NAMESPACES:
		return source && is_filtered(source) && !wait_source_follows(source, pid);
	default:
		return false;
	}
}

const struct programs *wait_source_programs(const struct wait_source *source)
{
	return source->timer ? wait_timer_programs(source->timer) : NULL;
}
