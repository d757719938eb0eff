#include "base/io.h"
#include "capture/state.h"
#include "capture/synthesize.h"

// The kernel drops, uncounted, a sample that would run a BPF program while one of these is running.
#define OTHERS_TRACE "BPF programs trace this kernel, and samples that land in them would be lost"

static bool is_unwound(const struct capture_options *options, const struct plan_event *event)
{
	return event->unwind && !options->raw_stacks;
}

static bool is_forced(const struct capture_options *options)
{
	return options->unwind_place == UNWIND_IN_KERNEL || options->unwind_place == UNWIND_IN_BOTH;
}

static const char *why_unhooked(const struct capture_options *options, const struct plan *plan,
				const struct plan_event *event)
{
	return hook_obstacle(plan, event)			      ?:
		       !is_forced(options) && programs_trace_kernel() ? OTHERS_TRACE :
									NULL;
}

static const char *why_copied(const struct capture_options *options, const struct plan *plan,
			      const struct plan_event *event)
{
	if (options->unwind_place == UNWIND_IN_USER_SPACE)
		return "--unwind user says so";
	return kernel_walk_obstacle(plan, event) ?: why_unhooked(options, plan, event);
}

bool stack_helpers_can_hook(const struct capture_options *options, const struct plan *plan,
			    const struct plan_event *event)
{
	return is_unwound(options, event) && !why_unhooked(options, plan, event);
}

struct error *stack_helpers_plan(const struct capture_options *options, struct plan *plan)
{
	const char *obstacle = "that needs -g";
	bool has_any = false;

	for (struct plan_event *event = plan->events; event < plan->events + plan->ring_event_count;
	     event++) {
		if (!is_unwound(options, event))
			continue;
		const char *why = why_copied(options, plan, event);

		has_any |= !why;
		obstacle = event == plan->events && why ? why : obstacle;
		g_ptr_array_add(
			event->reasons,
			why ? g_strdup_printf(
				      "Stacks are copied, and not unwound in the kernel: %s.",
				      why) :
			      g_strdup_printf(
				      "Stacks are unwound in the kernel%s; what it cannot finish is copied.",
				      is_forced(options) ?
					      "" :
					      " once the run is long enough to pay for that"));
	}
	return has_any || !is_forced(options) ?
		       NULL :
		       error_advise(error_new("--unwind: the kernel cannot unwind these stacks: %s",
					      obstacle),
				    "leave it out");
}

void stack_helpers_prepare(struct capture *capture)
{
	struct stack_helpers *helpers = &capture->helpers;
	const struct capture_options *options = &capture->options;

	if (options->no_runtime_frames || options->output.no_names)
		return;
	helpers->options = (struct runtimes_options){ capture->pool,
						      .cpu_count = cpu_list_count(&capture->cpus) };
	for (size_t i = 0; i < capture->plan->ring_event_count; i++)
		helpers->options.wants_frames |= is_unwound(options, &capture->plan->events[i]);
	helpers->runtimes = runtimes_create(&helpers->options);
	if (options->command && capture->plan->scope != SCOPE_THREADS)
		helpers->environment = runtimes_prepare(helpers->runtimes, options->command);
}

struct error *stack_helpers_load_stubs(struct capture *capture)
{
	struct stack_helpers *helpers = &capture->helpers;
	const struct capture_options *options = &capture->options;
	struct plan *plan = capture->plan;

	bool was_refused = helpers->hook_status;

	hooks_clear(&helpers->hooks);
	helpers->hook_status = 0;
	helpers->options.has_unhooked_samples = false;
	for (size_t i = 0; i < plan->ring_event_count; i++) {
		struct plan_event *event = &plan->events[i];

		if (!is_unwound(options, event) || event->waits == WAITS_TIMED)
			continue;
		struct hooked_event hooked = { (uint8_t)i, !why_copied(options, plan, event),
					       event->attr.exclude_kernel,
					       !event->attr.exclude_callchain_kernel,
					       event->is_filtered };

		// An output event would not know a counter's period, nor its group.
		hooked.has_outputs = (hooked.may_be_walked || event->is_filtered) &&
				     event_counts_time(&event->attr) && event->group_size == 1 &&
				     !(event->attr.sample_type & PERF_SAMPLE_READ) && !was_refused;
		bool hooks = hooked.may_be_walked || ((helpers->runtimes || event->is_filtered) &&
						      !why_unhooked(options, plan, event));
		AUTO(error_freep)
		struct error *err = hooks ? hooks_add(&helpers->hooks, hooked,
						      capture->machine->possible_cpus) :
					    NULL;

		if (err && is_forced(options))
			return error_wrap(TAKE(err), "--unwind");
		helpers->options.has_unhooked_samples |= !hooks || err;
		event->samples_through_bpf = hooks && !err && hooked.has_outputs;
	}
	return NULL;
}

void stack_helpers_hook(void *context, const struct descriptor *descriptor)
{
	struct capture *capture = context;
	struct stack_helpers *helpers = &capture->helpers;
	int stub = hooks_stub_of(&helpers->hooks, descriptor->event);

	if (stub < 0 || helpers->hook_status)
		return;
	helpers->hook_status =
		descriptor->is_output ?
			hooks_set_output(&helpers->hooks, descriptor->event, descriptor->cpu,
					 descriptor->fd) :
			capture->host->control_event(capture->host, descriptor->fd,
						     PERF_EVENT_IOC_SET_BPF, (uintptr_t)stub);
}

bool stack_helpers_must_reopen(const struct capture *capture)
{
	for (size_t i = 0; capture->helpers.hook_status && i < capture->plan->ring_event_count;
	     i++) {
		if (capture->plan->events[i].samples_through_bpf)
			return true;
	}
	return false;
}

// So that an interpreter's first samples have their frames too.
static void pin_targets(struct capture *capture)
{
	const struct target *target = &capture->target;
	g_autoptr(GByteArray) records = g_byte_array_new();
	struct mmap_record mapping;

	for (size_t i = 0; i < target->thread_count; i++) {
		if (!i || target->threads[i].pid != target->threads[i - 1].pid)
			synthesize_process(records, capture->ring_layout->events,
					   target->threads[i].pid, false);
	}
	FOR_EACH_RECORD(record, records->data, records->len) {
		if (record->type == PERF_RECORD_MMAP2 && mmap_decode(record, &mapping))
			pin_mapping(capture->pool, capture->helpers.runtimes, &mapping, 0);
	}
}

struct error *stack_helpers_attach(struct capture *capture)
{
	struct stack_helpers *helpers = &capture->helpers;
	const struct capture_options *options = &capture->options;

	if (helpers->hook_status && is_forced(options))
		return error_os(-helpers->hook_status, "attach the BPF program of --unwind");
	helpers->options.has_unhooked_samples |= helpers->hook_status != 0;
	for (size_t i = 0; i < helpers->hooks.count && !helpers->hook_status; i++) {
		if (helpers->hooks.events[i].may_be_walked && !helpers->kernel_walk)
			helpers->kernel_walk =
				kernel_walk_create(capture->plan, capture->ring_layout,
						   &helpers->hooks, options->unwind_place);
	}
	if (helpers->runtimes) {
		helpers->options.hooks = helpers->hooks.count ? &helpers->hooks : NULL;
		helpers->options.waits =
			capture->waits ? wait_source_programs(capture->waits) : NULL;
		if (helpers->options.wants_frames)
			pin_targets(capture);
		runtimes_start(helpers->runtimes);
	}
	return helpers->kernel_walk && is_forced(options) ?
		       error_wrap(kernel_walk_load(helpers->kernel_walk), "--unwind") :
		       NULL;
}

void stack_helpers_attend(struct capture *capture)
{
	struct stack_helpers *helpers = &capture->helpers;
	uint64_t now = capture->clock.id == CLOCK_MONOTONIC ? 0 : sample_clock_now(&capture->clock);

	// If that fails, every stack is still copied.
	if (helpers->kernel_walk && kernel_walk_is_due(helpers->kernel_walk))
		error_free(kernel_walk_load(helpers->kernel_walk));
	if (!helpers->runtimes)
		return;
	runtimes_attend(helpers->runtimes, now ? now - clock_ns(CLOCK_MONOTONIC) : 0);
	if (capture->plan->scope == SCOPE_WORKLOAD)
		drain_hurry(capture->drain, runtimes_are_urgent(helpers->runtimes));
}

uint64_t stack_helpers_take_unwritten(struct capture *capture, size_t event)
{
	uint64_t count = hooks_take_unwritten(&capture->helpers.hooks, event);

	if (count && !capture->helpers.has_unwritten)
		capture_notice(capture,
			       "samples were lost on a CPU that had been offline, as in a suspend; "
			       "--unwind user avoids that");
	capture->helpers.has_unwritten |= count > 0;
	return count;
}

void stack_helpers_tell(struct capture *capture)
{
	for (char *line;
	     capture->helpers.runtimes && (line = runtimes_take_notice(capture->helpers.runtimes));
	     g_free(line))
		capture_notice(capture, "%s", line);
}

void stack_helpers_clear(struct stack_helpers *helpers)
{
	runtimes_destroy(helpers->runtimes);
	kernel_walk_destroy(helpers->kernel_walk);
	hooks_clear(&helpers->hooks);
	g_strfreev(helpers->environment);
	*helpers = (struct stack_helpers){ 0 };
}
