// Planning a capture, and the end of its life.
#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/io.h"
#include "binary/binaries.h"
#include "capture/ring_size.h"
#include "capture/state.h"
#include "unwind/unwind.h"

enum {
	MOST_SPARE_CPUS = 7
};

static enum plan_scope scope_of(const struct capture_options *options)
{
	const struct target_request *target = &options->target;

	if (target->pids || target->tids || target->user)
		return SCOPE_THREADS;
	// A plan needs no command to be written out, and is then the one that any command would
	// get.
	if (options->all_cpus || options->cpus || target->cgroups ||
	    (!options->command && !options->plan_only))
		return SCOPE_CPUS;
	return SCOPE_WORKLOAD;
}

static size_t ring_size_for(const struct capture *capture, const struct plan *plan)
{
	const struct capture_options *options = &capture->options;

	return options->ring_size ?:
				    MIN(ring_size_wanted(&options->request, plan,
							 cpu_list_count(&capture->cpus)),
					capture->ring_size_allowed);
}

static void prepare_unwinding(const struct capture *capture, struct plan_request *request)
{
	struct architecture architecture = architecture_of_host();

	request->unwind_registers = unwind_registers(&architecture);
	request->default_stack_size =
		stack_copy_for_ring(capture->machine, request, ring_size_for(capture, NULL));
	if (!request->unwind_registers && request->call_graph.mode == CALL_GRAPH_UNWIND)
		request->call_graph.mode = CALL_GRAPH_FP;
}

static void complete_request(struct capture *capture)
{
	struct capture_options *options = &capture->options;
	struct plan_request *request = &options->request;

	request->purpose = PLAN_SAMPLING;
	request->scope = scope_of(options);
	request->no_inherit |= options->target.tids != NULL;
	request->leaves_out_cpus =
		cpu_list_count(&capture->cpus) < cpu_list_count(&capture->machine->online);
	request->in_cgroups = options->target.cgroups;
	request->start_disabled = options->schedule.starts_off;
	request->no_skid_attribution = options->skid != SKID_ATTRIBUTE;
	if (request->waits && !request->call_graph.mode)
		request->call_graph.mode = CALL_GRAPH_UNWIND;
	if (request->waits && !(capture->machine->cap_bpf && capture->machine->cap_perfmon))
		request->waits = WAITS_POLLED;
	prepare_unwinding(capture, request);
	if (options->contexts)
		request->contexts = CONTEXT_REQUIRED;
}

static struct error *find_cpus(struct capture *capture)
{
	const char *list = capture->options.cpus;
	struct error *err = machine_describe(&capture->machine);

	if (err)
		return err;
	capture->cpus = capture->machine->online;
	if (list && (err = machine_parse_cpus(capture->machine, list, &capture->cpus)))
		return err;
	capture->ring_size_allowed =
		ring_size_allowed(capture->machine, cpu_list_count(&capture->cpus));
	return NULL;
}

struct error *capture_make_plan(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	struct error *err;

	struct plan *plan;

	g_clear_pointer(&capture->plan, plan_destroy);
	complete_request(capture);
	if ((err = plan_create(&options->request, capture->machine,
			       options->plan_only && capture->machine->is_foreign ? NULL :
										    capture->host,
			       &plan)))
		return err;

	capture->plan = plan;
	if (plan->events->is_filtered && !stack_helpers_can_hook(options, plan, plan->events)) {
		capture->options.request.clock_may_take_cpus = false;
		return capture_make_plan(capture);
	}
	capture->ring_size = ring_size_for(capture, capture->plan);
	for (size_t i = 0; i < capture->plan->ring_event_count; i++) {
		struct perf_event_attr *attr = &capture->plan->events[i].attr;

		// Waking at a quarter leaves the drain three quarters of the ring to be late by.
		attr->wakeup_watermark = capture->ring_size / 4;
		// perf's unwinder finds the unwind tables through the mappings of data.
		attr->mmap_data |= attr->mmap && options->raw_stacks;
		attr->bpf_event &= !options->no_bpf_events;
	}
	return ring_size_check(capture->plan, capture->ring_size) ?:
								    stack_helpers_plan(options, plan);
}

// Timers on every CPU disturb other tasks. That is worth it where the target could fill all but a
// few of them; a command is one thread, for all we know.
static bool may_take_cpus(const struct capture *capture)
{
	int fewest_threads = cpu_list_count(&capture->cpus) - MOST_SPARE_CPUS;
	struct target target;

	if (!capture->options.request.waits || scope_of(&capture->options) == SCOPE_CPUS)
		return false;
	if (fewest_threads <= 1)
		return true;
	error_free(target_resolve(&capture->options.target, &target)); // Attaching will say it.
	bool may = target.thread_count >= (size_t)fewest_threads;

	target_deinit(&target);
	return may;
}

struct error *capture_create(struct host *host, const struct capture_options *options,
			     struct capture **ret)
{
	int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (wake_fd < 0)
		return error_os(errno, "prepare to record");

	struct capture *capture = g_new0(struct capture, 1);
	capture->options = *options;
	capture->options.read_interval_ns = options->read_interval_ns ?: 10 * NSEC_PER_MSEC;
	capture->wake_fd = wake_fd;
	capture->host = host;
	capture->notices = g_ptr_array_new_with_free_func(g_free);
	capture->records = g_byte_array_new();
	capture->queue = queue_create();

	struct error *err = find_cpus(capture);

	capture->options.request.clock_may_take_cpus = !err && may_take_cpus(capture);
	if ((err = err ?: capture_make_plan(capture)))
		capture_destroy(capture);
	else
		*ret = capture;
	return err;
}

void capture_close_events(struct capture *capture)
{
	g_clear_pointer(&capture->poller, counter_poller_destroy);
	g_clear_pointer(&capture->drain, drain_destroy);
	g_clear_pointer(&capture->watcher, mapping_watcher_destroy);
	// They outlive an attempt to attach.
	if (capture->ring_layout)
		stack_helpers_clear(&capture->helpers);
	g_clear_pointer(&capture->waits, wait_source_close);
	g_clear_pointer(&capture->rings, rings_destroy);
	g_clear_pointer(&capture->opened, opened_plan_close);
}

void capture_destroy(struct capture *capture)
{
	if (!capture)
		return;
	capture_close_events(capture);
	stack_helpers_clear(&capture->helpers);
	workload_destroy(capture->workload);
	control_close(capture->control);
	output_destroy(capture->output);
	flight_destroy(capture->flight);
	triggers_destroy(capture->triggers);
	processor_destroy(capture->processor);
	tasks_destroy(capture->tasks);
	interrupt_shares_destroy(capture->interrupt_shares);
	queue_destroy(capture->queue);
	recording_close(capture->ring_layout);
	recording_close(capture->description);
	binaries_destroy(capture->pool);
	target_deinit(&capture->target);
	g_clear_pointer(&capture->plan, plan_destroy);
	g_clear_pointer(&capture->machine, machine_destroy);
	g_ptr_array_unref(capture->notices);
	vec_free(&capture->cgroup_fds);
	g_byte_array_unref(capture->records);
	close(capture->wake_fd);
	g_free(capture);
}

void capture_notice(struct capture *capture, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *line = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_ptr_array_add(capture->notices, line);
	if (capture->options.notify)
		capture->options.notify(capture->options.context, line);
}

struct error *capture_switch(struct capture *capture, bool on)
{
	return opened_plan_enable(capture->opened, on) ?:
		       capture->waits		       ? wait_source_switch(capture->waits, on) :
							 NULL;
}

struct error *capture_start_command(struct capture *capture)
{
	struct error *err = workload_start(capture->workload);

	capture->command_failed = err;
	if (err)
		capture->exit_code = workload_wait(capture->workload).exit_code;
	return err;
}

bool capture_command_failed(const struct capture *capture)
{
	return capture->command_failed;
}

void capture_stop(struct capture *capture)
{
	capture->stop_requested = true;
	eventfd_write(capture->wake_fd, 1);
}

const struct plan *capture_plan(const struct capture *capture)
{
	return capture->plan;
}

const struct recording *capture_recording(const struct capture *capture)
{
	return capture->description;
}

struct binaries *capture_binaries(const struct capture *capture)
{
	return capture->pool;
}

int capture_exit_code(const struct capture *capture)
{
	return capture->exit_code;
}
