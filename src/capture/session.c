#include "capture/session.h"

#include "base/io.h"
#include "binary/pin.h"
#include "capture/series.h"
#include "capture/synthesize.h"
#include "host/process/proc.h"
#include "profile/profile.h"
#include "unwind/unwind.h"

enum {
	COMMIT_MS = 300, // With the drain's two rounds, a crash costs about half a second.
	JIT_POLL_MS = 20,
	CATCH_UP_POLL_MS = 5,
	SWEEP_MS = 2000,
	FILE_AGE_MS =
		120000, // Reading a program's tables again costs more than holding them a while.
	LONGEST_UNSEEN_WAIT_MS = 1000, // Where the samples are shown as they come.
	LARGEST_STACK_COPY = 65528,
};

static void pass_on(struct capture *capture)
{
	sink_take_all(capture->sink, capture->records);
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
	       (options->request.leaves_out_cpus ? NOTE_CPUS_LEFT_OUT : 0) |
	       (options->request.contexts == CONTEXT_UNWANTED ? NOTE_NO_CONTEXT : 0);
}

static void note_new_notices(struct session *session)
{
	const GPtrArray *notices = session->capture->notices;

	while (session->notices_written < notices->len)
		note_encode_notice(session->capture->records,
				   notices->pdata[session->notices_written++]);
}

static struct error *begin_file(struct session *session)
{
	struct capture *capture = session->capture;
	struct note_settings settings = {
		.flags = setting_flags(capture),
		.read_interval_ns =
			capture->plan->counter_count ? capture->options.read_interval_ns : 0,
	};
	struct error *err;

	for (size_t i = 0; i < capture->plan->ring_event_count; i++)
		settings.clock_timers =
			MAX(settings.clock_timers, capture->plan->events[i].timer_count);
	if (capture->options.request.cgroups)
		synthesize_cgroups(capture->records, capture->ring_layout->events);
	pass_on(capture);
	if (capture->flight)
		flight_end_preamble(capture->flight);
	else if ((err = output_end_preamble(capture->output)))
		return err;
	session->began_ns = session->committed_ns = session->cut_ns = clock_ns(CLOCK_MONOTONIC);
	session->run = (struct note_run){ .start_time = sample_clock_now(&capture->clock) };
	session->notices_written = 0;
	note_encode_settings(capture->records, &settings);
	series_define(capture->plan, capture->records);
	note_new_notices(session);
	pass_on(capture);
	// A first round shows a reader that more will come, however much the next holds.
	return output_commit(capture->output, !capture->flight && !plan_is_batched(capture->plan));
}

static void describe_tasks(const struct capture *capture, const struct target *target,
			   GByteArray *out)
{
	const struct recorded_event *event = capture->ring_layout->events;
	// BPF also knows the processes that were born while we attached.
	bool asks_bpf = capture->plan->events->is_filtered && target->thread_count;
	bool data = false;

	for (size_t i = 0; i < capture->plan->ring_event_count; i++)
		data |= capture->plan->events[i].attr.mmap_data;
	if (capture->plan->scope == SCOPE_WORKLOAD)
		synthesize_thread(out, event, workload_pid(capture->workload));
	if (capture->plan->scope != SCOPE_CPUS && !asks_bpf) {
		for (size_t i = 0; i < target->thread_count; i++)
			if (!i || target->threads[i].pid != target->threads[i - 1].pid)
				synthesize_process(out, event, target->threads[i].pid, data);
		return;
	}

	AUTO(vec_clear) pid_list pids = proc_processes();
	for (size_t i = 0; i < pids.count; i++)
		if (!asks_bpf || wait_source_follows(capture->waits, pids.items[i]))
			synthesize_process(out, event, pids.items[i], data);
}

struct error *session_begin(struct session *session, struct capture *capture)
{
	g_autoptr(GByteArray) existing = g_byte_array_new();

	*session = (struct session){ .capture = capture,
				     .ring_losses =
					     g_new0(uint64_t, capture->plan->ring_event_count) };
	synthesize_kernel(existing, capture->ring_layout->events);
	synthesize_bpf_programs(existing, capture->ring_layout->events, &session->last_bpf_program);
	describe_tasks(capture, &capture->target, existing);
	FOR_EACH_RECORD(record, existing->data, existing->len)
		processor_take(capture->processor, &(struct queued_record){ .record = record });
	if (!capture->options.schedule.starts_off && !capture->flight)
		target_time_start(&session->target_time, &capture->target);
	return begin_file(session);
}

void session_forget_cpu_times(struct session *session)
{
	vec_free(&session->target_time.accounts);
	session->run.user_ns = session->run.system_ns = session->run.has_cpu_times = 0;
}

void session_deinit(struct session *session)
{
	vec_free(&session->target_time.accounts);
	g_free(session->ring_losses);
	recovery_clear(&session->recovery);
}

static void recover_until(struct session *session, uint64_t time)
{
	struct capture *capture = session->capture;

	for (struct queued_record lost;
	     recovery_next(&session->recovery, &capture->ring_layout->events->attr, time, &lost);) {
		// Otherwise it is from before the recording's events were on.
		if (drain_rings_were_tight(capture->drain))
			processor_take(capture->processor, &lost);
		g_free((void *)lost.record);
	}
}

static void take_waits_until(struct session *session, uint64_t time)
{
	struct capture *capture = session->capture;

	for (struct queued_record wait;
	     capture->waits && wait_source_next(capture->waits, time, &wait);) {
		processor_take(capture->processor, &wait);
		g_free((void *)wait.record);
	}
}

static struct error *attend_to_waits(struct session *session, uint64_t now)
{
	struct capture *capture = session->capture;
	uint64_t longest = LONGEST_UNSEEN_WAIT_MS * NSEC_PER_MSEC;

	wait_source_attend(capture->waits);
	// A target that only waits sends nothing through the rings to keep the time.
	take_waits_until(session,
			 sample_clock_now(&capture->clock) - 2 * COMMIT_MS * NSEC_PER_MSEC);
	if (!capture->options.output.deliver || now - session->waits_reported_ns < longest)
		return NULL;
	session->waits_reported_ns = now;
	return wait_source_report_open(capture->waits, longest);
}

static void take_as_newest(struct session *session, const GByteArray *made_up)
{
	const struct recorded_event *event = session->capture->ring_layout->events;
	g_autoptr(GByteArray) dated = g_byte_array_new();

	FOR_EACH_RECORD(record, made_up->data, made_up->len) {
		struct sample_id id;

		sample_id_decode(&event->attr, record, &id);
		id.time = session->newest;
		made_up_copy(dated, event, record, sample_id_size(&event->attr), id);
	}
	FOR_EACH_RECORD(record, dated->data, dated->len)
		processor_take(session->capture->processor,
			       &(struct queued_record){ session->newest, 0, record });
}

// A program that others load runs in the target too, but only events on the whole machine hear of
// it.
static void name_new_bpf_programs(struct session *session)
{
	const struct capture *capture = session->capture;

	if (capture->plan->scope == SCOPE_CPUS && !capture->options.cpus &&
	    !capture->options.request.in_cgroups)
		return;
	g_autoptr(GByteArray) found = g_byte_array_new();

	synthesize_bpf_programs(found, capture->ring_layout->events, &session->last_bpf_program);
	take_as_newest(session, found);
}

// The last resort, when both the recording and the watcher have lost records.
static void reread_mappings(struct session *session)
{
	struct capture *capture = session->capture;
	struct target_request request = capture->options.target;
	g_autofree char *command = capture->plan->scope == SCOPE_WORKLOAD ?
					   g_strdup_printf("%d", workload_pid(capture->workload)) :
					   NULL;
	g_autoptr(GByteArray) found = g_byte_array_new();
	struct target target;

	request.pids = command ?: request.pids;
	request.descendants = request.pids;
	error_free(target_resolve(&request, &target));
	describe_tasks(capture, &target, found);
	target_deinit(&target);
	take_as_newest(session, found);
	if (!session->has_reread_mappings)
		capture_notice(capture,
			       "records of mappings may have been lost, so those were read again; "
			       "code that was replaced near a loss may bear the wrong name");
	session->has_reread_mappings = true;
	session->watcher_failed = session->rings_overflowed = false;
}

static void pass_on_collected(struct session *session)
{
	struct capture *capture = session->capture;
	const struct recorded_event *events = capture->ring_layout->events;

	stack_helpers_attend(capture);
	name_new_bpf_programs(session);
	if (capture->interrupt_shares)
		interrupt_shares_update(capture->interrupt_shares);
	session->watcher_failed |= !recovery_collect(&session->recovery, capture->watcher, events);
	for (size_t looked_at = 0;; looked_at--) {
		struct queued_record item;

		looked_at = looked_at ?: processor_look_ahead(capture->processor, capture->queue);
		if (!queue_pop(capture->queue, &item))
			break;
		recover_until(session, item.time);
		take_waits_until(session, item.time);
		session->newest = MAX(session->newest, item.time);
		session->rings_overflowed |= item.record->type == PERF_RECORD_LOST;
		recovery_tick_off(&session->recovery, &events[item.event].attr, item.record);
		processor_take(capture->processor, &item);
	}
	size_t first_read = capture->records->len;

	if (capture->poller)
		counter_poller_collect(capture->poller, capture->records);
	if (capture->triggers && capture->records->len > first_read)
		session->fired =
			triggers_test(capture->triggers, capture->records->data + first_read, capture->records->len - first_read) ?:
				session->fired;
	pass_on(capture);
}

static void pass_on_queues(struct session *session)
{
	queue_collect(session->capture->queue);
	pass_on_collected(session);
}

void session_catch_up(struct session *session)
{
	struct capture *capture = session->capture;
	uint64_t cut = sample_clock_now(&capture->clock) ?: UINT64_MAX;
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + drain_lag_ns(capture->drain);

	for (;; g_usleep(CATCH_UP_POLL_MS * 1000)) {
		// A quiet target sends no later record to show that the earlier ones are in.
		bool is_late = clock_ns(CLOCK_MONOTONIC) >= deadline;

		queue_collect(capture->queue);
		bool is_complete = queue_hold_after(capture->queue, cut);
		pass_on_collected(session);
		if (is_complete || is_late)
			return;
	}
}

static void note_progress(struct session *session)
{
	struct capture *capture = session->capture;

	for (size_t i = 0; i < capture->plan->ring_event_count; i++) {
		struct drain_costs costs = drain_take_costs(capture->drain, i);
		uint64_t *counts = processor_tallies(capture->processor, i)->counts;

		counts[TALLY_STACKS_SHORTENED] += costs.shortened;
		counts[TALLY_QUEUE_LOST] += costs.lost;
	}
	processor_note_tallies(capture->processor, capture->records);
	stack_helpers_tell(capture);
	note_new_notices(session);
	if (!session->run.finished) {
		session->run.end_time = sample_clock_now(&capture->clock);
		session->run.wall_ns = clock_ns(CLOCK_MONOTONIC) - session->began_ns;
	}
	if (session->target_time.accounts.count)
		target_time_read(&session->target_time, &session->run);
	note_encode_run(capture->records, &session->run);
}

static void poll_jit_files(struct session *session)
{
	binaries_poll(session->capture->pool,
		      sample_clock_now(&session->capture->clock) ?: session->newest);
}

static struct error *commit(struct capture *capture)
{
	pass_on(capture);
	if (capture->flight)
		return NULL;
	// A batch may come later than we wait for it. Unless we promise order, perf sorts it in.
	return output_commit(capture->output, !plan_is_batched(capture->plan));
}

// Without a profile or a flight recorder, nothing tells which binaries were sampled. A single file
// lists the build ids of all that were mapped.
static void sweep_binaries(struct session *session)
{
	struct capture *capture = session->capture;
	const struct capture_output *options = &capture->options.output;
	struct profile *profile = output_profile(capture->output);
	uint64_t least = 2 * options->retention.length_ns + SWEEP_MS * NSEC_PER_MSEC;
	bool has_one_file = !options->rotation.is_enabled && !options->profiling;

	if (!profile)
		return;
	profile_mark_binaries(profile);
	if (processor_sweep(capture->processor,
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
static uint64_t tally_kernel_counts(struct session *session)
{
	struct capture *capture = session->capture;
	g_autofree struct event_count *sums = read_ring_events(capture->opened);
	enum tally cause =
		drain_rings_were_tight(capture->drain) ? TALLY_RING_LOST : TALLY_KERNEL_SKIPPED;
	uint64_t total = 0;

	for (size_t i = 0; i < capture->plan->ring_event_count; i++) {
		uint64_t *counts = processor_tallies(capture->processor, i)->counts;
		uint64_t losses = MAX(sums[i].lost, session->ring_losses[i]);

		counts[cause] += losses - session->ring_losses[i];
		counts[TALLY_KERNEL_SKIPPED] += stack_helpers_take_unwritten(capture, i);
		if (capture->plan->events[i].waits == WAITS_TIMED)
			counts[TALLY_KERNEL_SKIPPED] += wait_source_take_missed(capture->waits);
		session->ring_losses[i] = losses;
		total += losses;
		if (waits_only_for_a_counter(capture, &capture->plan->events[i])) {
			counts[TALLY_ENABLED_NS] = sums[i].enabled;
			counts[TALLY_RUNNING_NS] = sums[i].running;
		}
	}
	return cause == TALLY_RING_LOST ? total : 0;
}

static void end_file(struct session *session)
{
	session->run.end_time = sample_clock_now(&session->capture->clock);
	if (!session->run.finished)
		session->run.wall_ns = clock_ns(CLOCK_MONOTONIC) - session->began_ns;
	session->run.finished = true;
	poll_jit_files(session);
	note_progress(session);
	pass_on(session->capture);
}

// So that what follows can stand alone.
static struct error *settle_accounts(struct session *session)
{
	struct capture *capture = session->capture;
	struct error *err = capture->waits ? wait_source_report_open(capture->waits, 0) : NULL;
	uint64_t lagging = sample_clock_now(&capture->clock) - drain_lag_ns(capture->drain);

	// Running time that came before its samples would pass for the kernel's.
	take_waits_until(session, capture->options.request.waits == WAITS_POLLED ?
					  MAX(session->newest, lagging) :
					  UINT64_MAX);
	tally_kernel_counts(session);
	return err;
}

static struct error *cut_slice(struct session *session)
{
	struct capture *capture = session->capture;
	struct error *err = settle_accounts(session);

	note_progress(session);
	pass_on(capture);
	flight_cut(capture->flight);
	processor_reset_tallies(capture->processor);
	session->cut_ns = clock_ns(CLOCK_MONOTONIC);
	return err;
}

struct error *session_advance(struct session *session)
{
	struct capture *capture = session->capture;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	struct error *err;

	if (now - session->polled_ns >= JIT_POLL_MS * NSEC_PER_MSEC) {
		session->polled_ns = now;
		poll_jit_files(session);
	}
	pass_on_queues(session);
	if (capture->waits && (err = attend_to_waits(session, now)))
		return err;
	if (capture->flight &&
	    now - session->cut_ns >= flight_slice_ns(&capture->options.output.retention) &&
	    (err = cut_slice(session)))
		return err;
	if (now - session->committed_ns < COMMIT_MS * NSEC_PER_MSEC)
		return capture->options.output.unbuffered ? commit(capture) : NULL;
	session->committed_ns = now;
	if (session->watcher_failed && session->rings_overflowed)
		reread_mappings(session);
	processor_forget(capture->processor, session->newest, plan_is_batched(capture->plan));
	note_progress(session);
	if ((err = commit(capture)) || now - session->swept_ns < SWEEP_MS * NSEC_PER_MSEC)
		return err;
	session->swept_ns = now;
	sweep_binaries(session);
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

struct error *session_rotate(struct session *session, bool is_triggered)
{
	struct capture *capture = session->capture;
	struct error *err;

	if (capture->flight) {
		session->began_ns = clock_ns(CLOCK_MONOTONIC);
		if (!(err = cut_slice(session)))
			dump(capture, is_triggered);
		return err;
	}
	if ((err = settle_accounts(session)))
		return err;
	end_file(session);
	uint64_t ended_ns = session->began_ns + session->run.wall_ns;

	if ((err = output_rotate(capture->output)))
		return err;
	processor_reset_tallies(capture->processor);
	session_forget_cpu_times(session);
	err = begin_file(session);
	session->began_ns = ended_ns; // Sampling went on meanwhile.
	return err;
}

static void warn_of_lock_step(struct capture *capture)
{
	for (size_t i = 0; i < capture->plan->ring_event_count; i++) {
		double share = processor_collision_share(capture->processor, i);

		if (capture->plan->events[i].in_lock_step && share > 0.01)
			capture_notice(
				capture,
				"%.1f%% of %s collided with another precise event whose period keeps "
				"step with its own; give them different prime periods",
				100 * share, capture->plan->events[i].name);
	}
}

struct error *session_end(struct session *session, bool owes_dump)
{
	struct capture *capture = session->capture;
	pass_on_queues(session);
	recover_until(session, session->newest + NSEC_PER_SEC);
	take_waits_until(session, UINT64_MAX);
	processor_settle_losses(capture->processor, tally_kernel_counts(session), session->newest);
	warn_of_lock_step(capture);
	g_autofree char *verdict = capture->helpers.kernel_walk ?
					   kernel_walk_verdict(capture->helpers.kernel_walk) :
					   NULL;

	if (verdict)
		capture_notice(capture, "%s", verdict);
	end_file(session);
	capture_close_events(capture); // Naming needs descriptors.
	if (!capture->flight)
		return output_finish(capture->output);
	flight_cut(capture->flight);
	if (owes_dump)
		dump(capture, false);
	return flight_write_out(capture->flight, capture->output);
}
