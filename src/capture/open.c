// Getting everything that a run needs.
#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "binary/binaries.h"
#include "binary/pin.h"
#include "capture/description.h"
#include "capture/state.h"
#include "host/process/limits.h"

enum {
	ATTACH_ATTEMPTS = 4,
	FEWEST_RING_PAGES = 4,
};

static bool changes_identity(const char *program)
{
	struct stat status;

	return !stat(program, &status) &&
	       ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()));
}

static struct error *fork_command(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	struct workload_options command = {
		.argv = options->command,
		.environment = capture->helpers.environment,
		.signal_mask = options->signals ? &options->signals->previous : NULL,
		.output_fd = options->command_output_fd,
		.stdout_to_stderr = !g_strcmp0(options->output.path, "-"),
	};

	return options->command ? workload_prepare(&command, &capture->workload) : NULL;
}

static void warn_of_identity(struct capture *capture)
{
	if (capture->plan->scope != SCOPE_WORKLOAD || capture->plan->events->is_filtered)
		return;
	g_autofree char *program = g_find_program_in_path(capture->options.command[0]);

	if (program && changes_identity(program))
		capture_notice(
			capture,
			"%s is setuid or setgid, and the kernel stops sampling a task that "
			"changes its identity; run cleanperf as its owner, or as root with -a",
			program);
}

static struct error *create_pool(struct capture *capture)
{
	struct binaries_options options = {
		.live = true,
		.vmlinux = capture->options.vmlinux,
		.monotonic_clock = capture->plan->clock == CLOCK_MONOTONIC,
		.no_kernel_cache = capture->options.output.no_caches,
	};
	return binaries_create(&options, &capture->pool);
}

// perf pairs the cgroups of a list with the events in order; we open every event in each cgroup.
static struct error *list_cgroups(const struct capture *capture, fd_list *fds)
{
	const struct target *target = &capture->target;
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	size_t sampled = 0;

	for (size_t i = 0; i < capture->plan->event_count; i++)
		sampled += capture->plan->events[i].role == EVENT_SAMPLED;
	for (size_t i = 0; i < target->cgroup_count; i++)
		if (g_hash_table_add(seen, target->cgroups[i].name) && target->cgroups[i].fd >= 0)
			vec_push(fds, target->cgroups[i].fd);
	if (g_hash_table_size(seen) > 1 && sampled > 1)
		return error_advise(error_new("-G cannot give each event a cgroup of its own"),
				    "name one cgroup for all events, or one event for all cgroups");
	if (capture->options.target.cgroups && (!fds->count || capture->plan->scope != SCOPE_CPUS))
		return error_new("-G needs the name of a cgroup, and excludes -p, -t and -u");
	return NULL;
}

// What is left running must not put a program on every interrupt, nor spin to calibrate it.
static bool may_time_interrupts(const struct capture_options *options, const struct plan *plan)
{
	const struct capture_output *output = &options->output;
	bool has_timer = false;

	for (size_t i = 0; i < plan->ring_event_count; i++)
		has_timer |= interrupt_shares_concern(&plan->events[i].attr);
	return has_timer && !output->profiling && !output->retention.length_ns &&
	       !output->no_names && options->skid != SKID_KEEP &&
	       options->unwind_place != UNWIND_IN_BOTH;
}

static struct error *open_on_target(struct capture *capture)
{
	AUTO(vec_clear) pid_list threads = { 0 };
	fd_list *cgroups = &capture->cgroup_fds;
	struct error *err;

	cgroups->count = 0;
	if ((err = list_cgroups(capture, cgroups)))
		return err;
	for (size_t i = 0; i < capture->target.thread_count; i++)
		vec_push(&threads, capture->target.threads[i].tid);
	if (capture->plan->scope == SCOPE_WORKLOAD)
		vec_push(&threads, (pid_t){ workload_pid(capture->workload) });

	struct open_targets targets = { .threads = threads.items,
					.thread_count = threads.count,
					.cgroups = cgroups->items,
					.cgroup_count = cgroups->count,
					.cpus = capture->options.cpus ? &capture->cpus : NULL,
					.on_open = stack_helpers_hook,
					.context = capture };
	do {
		g_clear_pointer(&capture->opened, opened_plan_close);
		if ((err = stack_helpers_load_stubs(capture)) ||
		    (err = plan_open(capture->plan, capture->host, &targets, &capture->opened)))
			return err;
	} while (stack_helpers_must_reopen(capture));

	const struct opened_plan *opened = capture->opened;
	size_t count = 0;
	while (count < opened->count &&
	       opened->descriptors[count].event < capture->plan->ring_event_count)
		count++;
	err = rings_create(capture->host, opened->descriptors, count,
			   (struct ring_sizes){ capture->ring_size, &capture->cpus },
			   &capture->rings);
	capture->rings_refused = err && (err->errnum == EPERM || err->errnum == ENOMEM);
	return err;
}

static bool has_new_threads(const struct target *before, const struct target *now)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < before->thread_count; i++)
		g_hash_table_add(known, GINT_TO_POINTER(before->threads[i].tid));
	for (size_t i = 0; i < now->thread_count; i++)
		if (!g_hash_table_contains(known, GINT_TO_POINTER(now->threads[i].tid)))
			return true;
	return false;
}

// A thread born while we attach inherits the events only if its parent had them by then. Opening
// them on it as well could sample it twice, so we start over with the new list.
static struct error *attach(struct capture *capture)
{
	const struct target_request *request = &capture->options.target;
	struct error *err = target_resolve(request, &capture->target);

	for (int attempt = 1; !err && !(err = open_on_target(capture)) && request->pids &&
			      !capture->plan->events->is_filtered;
	     attempt++) {
		struct target now;

		error_free(
			target_resolve(request, &now)); // A target that has ended leaves it empty.
		bool grown = has_new_threads(&capture->target, &now);
		if (grown && attempt == ATTACH_ATTEMPTS)
			capture_notice(capture,
				       "the target kept starting threads while we attached, so "
				       "some may be missing; run it as the command to have all");
		if (!grown || attempt == ATTACH_ATTEMPTS) {
			target_deinit(&now);
			break;
		}
		capture_close_events(capture);
		target_deinit(&capture->target);
		capture->target = now;
	}
	return err;
}

// This user's other recordings share the allowance, and only trying shows what they have left. The
// stack copy and the wake-up are fixed when an event is opened, so smaller rings need a new plan.
static struct error *attach_within_allowance(struct capture *capture)
{
	struct error *err;

	while ((err = attach(capture)) && capture->rings_refused) {
		if (capture->options.ring_size)
			return error_advise(err, "give a smaller -m, or raise `ulimit -l`");
		if (capture->ring_size <= FEWEST_RING_PAGES * (size_t)getpagesize())
			return error_advise(
				err, "end this user's other recordings, or raise `ulimit -l`");
		error_free(err);
		capture_close_events(capture);
		target_deinit(&capture->target);
		capture->rings_refused = false;
		capture->ring_size_allowed = capture->ring_size / 2;
		if ((err = capture_make_plan(capture)))
			break;
	}
	return err;
}

// It falls back on the threads' own timers, and then on polling.
static struct error *attach_with_waits(struct capture *capture)
{
	struct plan_request *request = &capture->options.request;
	struct error *err;

	while (!(err = attach_within_allowance(capture)) && request->waits &&
	       (err = wait_source_open(capture, &capture->waits)) &&
	       request->waits == WAITS_TIMED && request->scope != SCOPE_CPUS) {
		if (!capture->plan->events->is_filtered) {
			capture_notice(capture, "waits are polled, as BPF cannot time them: %s",
				       err->message);
			request->waits = WAITS_POLLED;
		}
		request->clock_may_take_cpus = false;
		error_free(err);
		capture_close_events(capture);
		target_deinit(&capture->target);
		if ((err = capture_make_plan(capture)))
			break;
	}
	return err;
}

static struct error *find_clock(struct capture *capture)
{
	capture->clock = (struct sample_clock){ .id = capture->plan->clock,
						.page = rings_at(capture->rings, 0)->control };
	if (capture->plan->counter_count && !sample_clock_now(&capture->clock))
		return error_advise(
			error_new("counter reads need the samples' clock, which this kernel "
				  "does not share while samples are batched"),
			"add -k monotonic, which gives up batching");
	return NULL;
}

struct error *capture_open(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	struct error *err;

	if ((err = create_pool(capture)))
		return err;
	stack_helpers_prepare(capture);
	if ((err = fork_command(capture)))
		return err;
	limits_raise();
	if (options->realtime_priority && !thread_make_realtime(options->realtime_priority))
		return error_advise(error_new("this user may not take real-time priority %d",
					      options->realtime_priority),
				    "leave out -r, raise `ulimit -r`, or run as root");
	if (!capture->plan->user_only)
		binaries_prefetch_kernel(capture->pool);
	if ((options->control && (err = control_open(options->control, &capture->control))) ||
	    (err = attach_with_waits(capture)) || (err = find_clock(capture)))
		return err;
	warn_of_identity(capture);
	for (size_t i = 0; i < capture->plan->notices->len; i++)
		capture_notice(capture, "%s", (char *)capture->plan->notices->pdata[i]);

	capture->ring_layout = describe_rings(capture->opened);
	capture->tasks = tasks_create(capture->pool);
	if ((err = describe_output(capture->plan, capture->ring_layout, options, &capture->clock,
				   &capture->description)) ||
	    (err = output_create(options, capture->description, capture->pool,
				 options->output.retention.length_ns ? NULL : capture->tasks,
				 &capture->output)))
		return err;
	if (options->output.triggers &&
	    (err = triggers_create(options->output.triggers, capture->plan, &capture->triggers)))
		return err;
	if ((err = stack_helpers_attach(capture)))
		return err;
	if (options->output.retention.length_ns)
		capture->flight = flight_create(options, capture->description, capture->pool);
	capture->sink =
		capture->flight ? flight_sink(capture->flight) : output_sink(capture->output);
	if (!options->holds_lazily || capture->plan->scope != SCOPE_CPUS)
		capture->watcher = mapping_watcher_start(&(struct mapping_watcher_options){
			capture->opened, capture->cgroup_fds.items, capture->pool,
			capture->helpers.runtimes, capture->waits });
	if (may_time_interrupts(options, capture->plan))
		capture->interrupt_shares =
			interrupt_shares_create(capture->machine->possible_cpus, &capture->clock);
	capture->processor = processor_create(
		&(struct processor_options){ .options = options,
					     .plan = capture->plan,
					     .from = capture->ring_layout,
					     .to = capture->description,
					     .pool = capture->pool,
					     .tasks = capture->tasks,
					     .sink = capture->sink,
					     .runtimes = capture->helpers.runtimes,
					     .kernel_walk = capture->helpers.kernel_walk,
					     .interrupt_shares = capture->interrupt_shares,
					     .is_watched = capture->watcher });
	return NULL;
}
