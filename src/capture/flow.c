#include "capture/flow.h"

#include "base/io.h"
#include "binary/hold.h"
#include "capture/preamble.h"
#include "capture/series.h"
#include "host/process/proc.h"
#include "profile/profile.h"
#include "unwind/unwind.h"

enum {
	COMMIT_MS = 300, // With the drain's two rounds, a crash costs about half a second.
	JIT_POLL_MS = 20,
	SWEEP_MS = 2000,
	FILE_AGE_MS =
		120000, // Reading a program's tables again costs more than holding them a while.
	LONGEST_UNSEEN_WAIT_MS = 1000, // Where the samples are shown as they come.
	LARGEST_STACK_COPY = 65528,
	BATCH_BYTES = 64 * 1024, // Stays in the cache on its way to the output.
};

static struct error *pass_on(struct capture *capture)
{
	struct error *err = NULL;

	if (capture->flight)
		flight_write(capture->flight, capture->records->data, capture->records->len);
	else
		err = output_write(capture->output, capture->records->data, capture->records->len);

	g_byte_array_set_size(capture->records, 0);
	return err;
}

static uint64_t setting_flags(const struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	const struct plan *plan = capture->plan;
	uint32_t copy = 0;
	bool internal_chains = false, wanted_chains = false, unwound = false;

	for (const struct plan_event *event = plan->events;
	     event < plan->events + plan->ring_event_count; event++) {
		if (event->role != EVENT_SAMPLED ||
		    !(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
			continue;
		internal_chains |= event->callchain_is_internal;
		wanted_chains |= !event->callchain_is_internal;
		unwound |= event->unwind && !options->raw_stacks;
		copy = MAX(copy, event->attr.sample_stack_user);
	}

	bool kernel_denied = plan->machine->paranoid >= 2 && !plan->machine->cap_perfmon;
	return (internal_chains && !wanted_chains ? NOTE_CHAINS_FOR_CONTEXT : 0) |
	       (plan->scope == SCOPE_CPUS ? NOTE_SYSTEM_WIDE : 0) |
	       (options->skid == SKID_KEEP ? NOTE_SKID_KEPT : 0) |
	       (plan->user_only && kernel_denied ? NOTE_USER_LEVEL_ONLY : 0) |
	       (unwound ? NOTE_UNWOUND : 0) |
	       (copy >= LARGEST_STACK_COPY ? NOTE_LARGEST_STACK_COPY : 0) |
	       (unwound && options->request.default_stack_size < UNWIND_DEFAULT_STACK_SIZE ?
			NOTE_RINGS_LIMIT_COPY :
			0) |
	       (capture->ring_size >= capture->ring_size_allowed ? NOTE_LARGEST_RINGS : 0) |
	       (options->request.waits == WAITS_POLLED ? NOTE_WAITS_POLLED : 0) |
	       (options->request.contexts == CONTEXT_UNWANTED ? NOTE_NO_CONTEXT : 0);
}

static void note_new_notices(struct flow *flow)
{
	const GPtrArray *notices = flow->capture->notices;

	while (flow->notices_written < notices->len)
		note_encode_notice(flow->capture->records, notices->pdata[flow->notices_written++]);
}

static struct error *begin_file(struct flow *flow)
{
	struct capture *capture = flow->capture;
	struct note_settings settings = {
		.flags = setting_flags(capture),
		.read_interval_ns =
			capture->plan->counter_count ? capture->options.read_interval_ns : 0,
	};
	struct error *err;

	if (capture->options.request.cgroups)
		preamble_cgroups(capture->records, capture->ring_layout->events);
	if ((err = pass_on(capture)) ||
	    (!capture->flight && (err = output_end_preamble(capture->output))))
		return err;
	if (capture->flight)
		flight_end_preamble(capture->flight);
	flow->began_ns = flow->committed_ns = flow->cut_ns = clock_ns(CLOCK_MONOTONIC);
	flow->run = (struct note_run){ .start_time = sample_clock_now(&capture->clock) };
	flow->notices_written = 0;
	note_encode_settings(capture->records, &settings);
	series_define(capture->plan, capture->records);
	note_new_notices(flow);
	return pass_on(capture) ?: output_commit(capture->output, false);
}

static void describe_tasks(const struct capture *capture, const struct target *target,
			   GByteArray *out)
{
	const struct recorded_event *event = capture->ring_layout->events;
	bool data = false;

	for (size_t i = 0; i < capture->plan->ring_event_count; i++)
		data |= capture->plan->events[i].attr.mmap_data;
	if (capture->plan->scope == SCOPE_WORKLOAD)
		preamble_thread(out, event, workload_pid(capture->workload));
	for (size_t i = 0; i < target->thread_count; i++)
		if (!i || target->threads[i].pid != target->threads[i - 1].pid)
			preamble_process(out, event, target->threads[i].pid, data);
	if (capture->plan->scope != SCOPE_CPUS)
		return;

	g_autoptr(GArray) pids = proc_processes();
	for (size_t i = 0; i < pids->len; i++)
		preamble_process(out, event, g_array_index(pids, pid_t, i), data);
}

struct error *flow_begin(struct flow *flow, struct capture *capture)
{
	g_autoptr(GByteArray) existing = g_byte_array_new();

	*flow = (struct flow){ .capture = capture,
			       .ring_losses = g_new0(uint64_t, capture->plan->ring_event_count) };
	preamble_kernel(existing, capture->ring_layout->events);
	describe_tasks(capture, &capture->target, existing);
	FOR_EACH_RECORD(record, existing->data, existing->len)
		refinery_take(capture->refinery, &(struct queued_record){ .record = record },
			      capture->records);
	if (!capture->options.schedule.starts_off && !capture->flight)
		target_time_start(&flow->target_time, &capture->target);
	return begin_file(flow);
}

void flow_forget_cpu_times(struct flow *flow)
{
	vec_free(&flow->target_time.accounts);
	flow->run.user_ns = flow->run.system_ns = flow->run.has_cpu_times = 0;
}

void flow_deinit(struct flow *flow)
{
	vec_free(&flow->target_time.accounts);
	g_free(flow->ring_losses);
	recovery_clear(&flow->recovery);
}

static void recover_until(struct flow *flow, uint64_t time)
{
	struct capture *capture = flow->capture;

	for (struct queued_record lost;
	     recovery_next(&flow->recovery, &capture->ring_layout->events->attr, time, &lost);) {
		// Otherwise it is from before the recording's events were on.
		if (drain_rings_were_tight(capture->drain))
			refinery_take(capture->refinery, &lost, capture->records);
		g_free((void *)lost.record);
	}
}

static void take_waits_until(struct flow *flow, uint64_t time)
{
	struct capture *capture = flow->capture;

	for (struct queued_record wait;
	     capture->waits && wait_source_next(capture->waits, time, &wait);) {
		refinery_take(capture->refinery, &wait, capture->records);
		g_free((void *)wait.record);
	}
}

static struct error *attend_to_waits(struct flow *flow, uint64_t now)
{
	struct capture *capture = flow->capture;
	uint64_t longest = LONGEST_UNSEEN_WAIT_MS * NSEC_PER_MSEC;

	wait_source_attend(capture->waits);
	// A target that only waits sends nothing through the rings to keep the time.
	take_waits_until(flow, sample_clock_now(&capture->clock) - 2 * COMMIT_MS * NSEC_PER_MSEC);
	if (!capture->options.output.deliver || now - flow->waits_reported_ns < longest)
		return NULL;
	flow->waits_reported_ns = now;
	return wait_source_report_open(capture->waits, longest);
}

// The last resort, when both the recording and the watcher have lost records.
static void reread_mappings(struct flow *flow)
{
	struct capture *capture = flow->capture;
	const struct recorded_event *event = capture->ring_layout->events;
	struct target_request request = capture->options.target;
	g_autofree char *command = capture->plan->scope == SCOPE_WORKLOAD ?
					   g_strdup_printf("%d", workload_pid(capture->workload)) :
					   NULL;
	g_autoptr(GByteArray) found = g_byte_array_new(), dated = g_byte_array_new();
	struct target target;

	request.pids = command ?: request.pids;
	request.descendants = request.pids;
	error_free(target_resolve(&request, &target));
	describe_tasks(capture, &target, found);
	target_deinit(&target);
	FOR_EACH_RECORD(record, found->data, found->len) {
		struct sample_id id;

		sample_id_decode(&event->attr, record, &id);
		id.time = flow->newest;
		made_up_copy(dated, event, record, sample_id_size(&event->attr), id);
	}
	FOR_EACH_RECORD(record, dated->data, dated->len)
		refinery_take(capture->refinery, &(struct queued_record){ flow->newest, 0, record },
			      capture->records);
	if (!flow->has_reread_mappings)
		capture_notice(capture,
			       "records of mappings may have been lost, so those were read again; "
			       "code that was replaced near a loss may bear the wrong name");
	flow->has_reread_mappings = true;
	flow->watcher_failed = flow->rings_overflowed = false;
}

static struct error *pass_on_queues(struct flow *flow)
{
	struct capture *capture = flow->capture;
	const struct recorded_event *events = capture->ring_layout->events;
	struct error *err;

	queue_collect(capture->queue);
	stack_helpers_attend(capture);
	flow->watcher_failed |= !recovery_collect(&flow->recovery, capture->watch, events);
	for (struct queued_record item; queue_pop(capture->queue, &item);) {
		recover_until(flow, item.time);
		take_waits_until(flow, item.time);
		flow->newest = MAX(flow->newest, item.time);
		flow->rings_overflowed |= item.record->type == PERF_RECORD_LOST;
		recovery_tick_off(&flow->recovery, &events[item.event].attr, item.record);
		refinery_take(capture->refinery, &item, capture->records);
		if (capture->records->len >= BATCH_BYTES && (err = pass_on(capture)))
			return err;
	}
	size_t first_read = capture->records->len;

	if (capture->meter)
		meter_collect(capture->meter, capture->records);
	if (capture->triggers && capture->records->len > first_read)
		flow->fired =
			triggers_test(capture->triggers, capture->records->data + first_read, capture->records->len - first_read) ?:
				flow->fired;
	return pass_on(capture);
}

static void note_progress(struct flow *flow)
{
	struct capture *capture = flow->capture;

	for (size_t i = 0; i < capture->plan->ring_event_count; i++) {
		struct drain_costs costs = drain_take_costs(capture->drain, i);
		uint64_t *counts = refinery_tallies(capture->refinery, i)->counts;

		counts[TALLY_STACKS_SHORTENED] += costs.shortened;
		counts[TALLY_QUEUE_LOST] += costs.lost;
	}
	refinery_note_tallies(capture->refinery, capture->records);
	stack_helpers_tell(capture);
	note_new_notices(flow);
	if (!flow->run.finished) {
		flow->run.end_time = sample_clock_now(&capture->clock);
		flow->run.wall_ns = clock_ns(CLOCK_MONOTONIC) - flow->began_ns;
	}
	if (flow->target_time.accounts.count)
		target_time_read(&flow->target_time, &flow->run);
	note_encode_run(capture->records, &flow->run);
}

static void poll_jit_files(struct flow *flow)
{
	binaries_poll(flow->capture->pool, sample_clock_now(&flow->capture->clock) ?: flow->newest);
}

static struct error *commit(struct capture *capture)
{
	if (capture->flight)
		return pass_on(capture);
	// A batch may come later than we wait for it. Unless we promise order, perf sorts it in.
	return pass_on(capture) ?: output_commit(capture->output, !plan_is_batched(capture->plan));
}

// Without a profile or a flight recorder, nothing tells which binaries were sampled. A single file
// lists the build ids of all that were mapped.
static void sweep_binaries(struct flow *flow)
{
	struct capture *capture = flow->capture;
	const struct capture_output *options = &capture->options.output;
	struct profile *profile = output_profile(capture->output);
	uint64_t least = 2 * options->retention.length_ns + SWEEP_MS * NSEC_PER_MSEC;
	bool has_one_file = !options->rotation.on_signal && !options->profiling;

	if (!profile)
		return;
	profile_mark_binaries(profile);
	if (refinery_sweep(capture->refinery,
			   (struct sweep_ages){ has_one_file ? UINT64_MAX :
							       least + FILE_AGE_MS * NSEC_PER_MSEC,
						least }))
		profile_forget_binaries(profile);
}

// By ring event, over all its descriptors; for g_free(). A task's event for one CPU may also count
// as enabled while the task runs on others, so the CPUs' times give only a lower bound: the
// longest.
static struct event_count *read_ring_events(const struct opened_plan *opened)
{
	size_t event_count = opened->plan->ring_event_count;
	struct event_count *sums = g_new0(struct event_count, event_count);
	bool of_tasks = opened->plan->scope != SCOPE_CPUS;
	uint64_t enabled = 0;

	for (size_t i = 0; i < opened->count && opened->descriptors[i].event < event_count; i++) {
		const struct descriptor *at = &opened->descriptors[i];
		struct event_count count, *sum = &sums[at->event];

		if (i && (at[-1].event != at->event || (of_tasks && at[-1].cpu != at->cpu)))
			enabled = 0;
		if (opened_plan_read(opened, at, &count))
			continue;
		enabled += count.enabled;
		sum->enabled = MAX(sum->enabled, enabled);
		sum->running += count.running;
		sum->lost += count.lost;
	}
	return sums;
}

// Not so for a task that can run on CPUs without the event.
static bool waits_only_for_a_counter(const struct capture *capture, const struct plan_event *event)
{
	return plan_event_is_core(event) &&
	       (capture->plan->scope == SCOPE_CPUS ||
		(!capture->options.cpus &&
		 cpu_list_count(&event->cpus) == cpu_list_count(&capture->machine->online)));
}

// The kernel's count of losses has more than full rings in it: Linux 7.3 adds the periods that a
// clock's timer passes over while a slow sample is taken, and some PMUs add samples that they
// discard. Returns the losses to full rings since the events were opened.
static uint64_t tally_kernel_counts(struct flow *flow)
{
	const struct capture *capture = flow->capture;
	g_autofree struct event_count *sums = read_ring_events(capture->opened);
	enum tally cause =
		drain_rings_were_tight(capture->drain) ? TALLY_RING_LOST : TALLY_KERNEL_SKIPPED;
	uint64_t total = 0;

	for (size_t i = 0; i < capture->plan->ring_event_count; i++) {
		uint64_t *counts = refinery_tallies(capture->refinery, i)->counts;
		uint64_t losses = MAX(sums[i].lost, flow->ring_losses[i]);

		counts[cause] = losses - flow->ring_losses[i];
		flow->ring_losses[i] = losses;
		total += losses;
		if (waits_only_for_a_counter(capture, &capture->plan->events[i])) {
			counts[TALLY_ENABLED_NS] = sums[i].enabled;
			counts[TALLY_RUNNING_NS] = sums[i].running;
		}
	}
	return cause == TALLY_RING_LOST ? total : 0;
}

static struct error *end_file(struct flow *flow)
{
	flow->run.end_time = sample_clock_now(&flow->capture->clock);
	if (!flow->run.finished)
		flow->run.wall_ns = clock_ns(CLOCK_MONOTONIC) - flow->began_ns;
	flow->run.finished = true;
	poll_jit_files(flow);
	note_progress(flow);
	return pass_on(flow->capture);
}

// So that what follows can stand alone.
static struct error *settle_accounts(struct flow *flow)
{
	struct capture *capture = flow->capture;
	struct error *err = capture->waits ? wait_source_report_open(capture->waits, 0) : NULL;

	take_waits_until(flow, UINT64_MAX);
	tally_kernel_counts(flow);
	return err;
}

static struct error *cut_slice(struct flow *flow)
{
	struct capture *capture = flow->capture;
	struct error *err = settle_accounts(flow);

	note_progress(flow);
	err = err ?: pass_on(capture);
	flight_cut(capture->flight);
	refinery_reset_tallies(capture->refinery);
	flow->cut_ns = clock_ns(CLOCK_MONOTONIC);
	return err;
}

struct error *flow_advance(struct flow *flow)
{
	struct capture *capture = flow->capture;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	struct error *err;

	if (now - flow->polled_ns >= JIT_POLL_MS * NSEC_PER_MSEC) {
		flow->polled_ns = now;
		poll_jit_files(flow);
	}
	if ((err = pass_on_queues(flow)) || (capture->waits && (err = attend_to_waits(flow, now))))
		return err;
	if (capture->flight &&
	    now - flow->cut_ns >= flight_slice_ns(&capture->options.output.retention) &&
	    (err = cut_slice(flow)))
		return err;
	if (now - flow->committed_ns < COMMIT_MS * NSEC_PER_MSEC)
		return capture->options.output.unbuffered ? commit(capture) : NULL;
	flow->committed_ns = now;
	if (flow->watcher_failed && flow->rings_overflowed)
		reread_mappings(flow);
	refinery_forget(capture->refinery, flow->newest, plan_is_batched(capture->plan));
	note_progress(flow);
	if ((err = commit(capture)) || now - flow->swept_ns < SWEEP_MS * NSEC_PER_MSEC)
		return err;
	flow->swept_ns = now;
	sweep_binaries(flow);
	return NULL;
}

// A full disk must not end a flight recorder, whose next dump may fit.
static void dump(struct capture *capture, bool is_triggered)
{
	AUTO(error_freep) struct error *err = flight_dump(capture->flight, is_triggered);
	g_autofree char *line = err ? g_strconcat("a dump failed: ", err->message, NULL) : NULL;

	if (line && capture->options.notify)
		capture->options.notify(capture->options.context, line);
}

struct error *flow_rotate(struct flow *flow, bool is_triggered)
{
	struct capture *capture = flow->capture;
	struct error *err;

	if (capture->flight) {
		flow->began_ns = clock_ns(CLOCK_MONOTONIC);
		if (!(err = cut_slice(flow)))
			dump(capture, is_triggered);
		return err;
	}
	if ((err = settle_accounts(flow)) || (err = end_file(flow)))
		return err;
	uint64_t ended_ns = flow->began_ns + flow->run.wall_ns;

	if ((err = output_rotate(capture->output)))
		return err;
	refinery_reset_tallies(capture->refinery);
	flow_forget_cpu_times(flow);
	err = begin_file(flow);
	flow->began_ns = ended_ns; // Sampling went on meanwhile.
	return err;
}

static void warn_of_lock_step(struct capture *capture)
{
	for (size_t i = 0; i < capture->plan->ring_event_count; i++) {
		double share = refinery_collision_share(capture->refinery, i);

		if (capture->plan->events[i].in_lock_step && share > 0.01)
			capture_notice(
				capture,
				"%.1f%% of %s collided with another precise event whose period keeps "
				"step with its own; give them different prime periods",
				100 * share, capture->plan->events[i].name);
	}
}

struct error *flow_end(struct flow *flow, bool owes_dump)
{
	struct capture *capture = flow->capture;
	struct error *err;

	if ((err = pass_on_queues(flow)))
		return err;
	recover_until(flow, flow->newest + NSEC_PER_SEC);
	take_waits_until(flow, UINT64_MAX);
	refinery_settle_losses(capture->refinery, tally_kernel_counts(flow), flow->newest,
			       capture->records);
	warn_of_lock_step(capture);
	g_autofree char *verdict = capture->helpers.kernel_walk ?
					   kernel_walk_verdict(capture->helpers.kernel_walk) :
					   NULL;

	if (verdict)
		capture_notice(capture, "%s", verdict);
	if ((err = end_file(flow)))
		return err;
	capture_close_events(capture); // Naming needs descriptors.
	if (!capture->flight)
		return output_finish(capture->output);
	flight_cut(capture->flight);
	if (owes_dump)
		dump(capture, false);
	return flight_write_out(capture->flight, capture->output);
}
