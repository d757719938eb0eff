// The course of a run: starting it, waiting for what ends or steers it, and ending the command.
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "base/io.h"
#include "capture/session.h"
#include "host/process/limits.h"
#include "host/sysfs.h"

enum {
	TICK_MS = 50,
	CPU_CHECK_MS = 500,
	GRACE_MS = 500, // For a command to act on a signal before we finish without it.
	BATCH_WAIT_MS = 300,
	// A dump waits for the records that are on their way, and for a moment more.
	AFTERMATH_MS = 500,
	BACKLOG_LIMIT = 256 << 20,
	// Real-time priorities. The thread whose work is briefest has the highest.
	DRAIN_PRIORITY = 2,
	POLLER_PRIORITY = 3,
};

struct capture_loop {
	struct capture *capture;
	struct session session;
	uint64_t began_at, end_at, check_cpus_at; // On the monotonic clock; UINT64_MAX is never.
	size_t turns_taken;			  // Of the schedule.
	struct cpu_list online;
	bool whole; // One file holds all of the command's life, so its CPU time is worth keeping.
	bool ending;
	struct due_rotation {
		uint64_t at;	// 0 while there is none.
		bool has_cause; // Other than the file's size or age.
		bool is_requested,
			is_awaited; // By the user; and with a --control that gets an ack.
	} rotation;
	uint64_t triggers_rest_until;
	bool command_runs;
	struct signal_event interruption; // What ended the run, if a signal did.
};

static int priority_above(const struct capture_options *options, int steps)
{
	return MIN(options->realtime_priority + steps, sched_get_priority_max(SCHED_FIFO));
}

static struct error *start_threads(struct capture *capture)
{
	const struct capture_options *options = &capture->options;
	struct drain_options drain = {
		.rings = capture->rings,
		.layout = capture->ring_layout,
		.queue = capture->queue,
		.kernel_walk = capture->helpers.kernel_walk,
		.waits = capture->waits,
		.backlog_limit = BACKLOG_LIMIT,
		.lateness_ns = plan_is_batched(capture->plan) ? BATCH_WAIT_MS * NSEC_PER_MSEC : 0,
		.priority = priority_above(options, DRAIN_PRIORITY),
		// Where we are sampled wherever we run, moving would only add to the profile.
		.steps_aside = capture->plan->scope != SCOPE_CPUS || options->cpus,
		.wake_fd = capture->wake_fd,
	};

	// Among hundreds of busy threads, an equal share of the CPU would not keep up with them.
	thread_make_favoured();
	return drain_start(&drain, &capture->drain);
}

static struct error *start(struct capture_loop *run)
{
	struct capture *capture = run->capture;
	const struct capture_options *options = &capture->options;
	struct error *err;

	if ((err = start_threads(capture)) ||
	    (err = opened_plan_start(capture->opened, options->schedule.starts_off)) ||
	    (err = session_begin(&run->session, capture)))
		return err;
	if (capture->plan->counter_count &&
	    (err = counter_poller_start(capture->opened, &capture->clock, options->read_interval_ns,
					priority_above(options, POLLER_PRIORITY),
					&capture->poller)))
		return err;
	if (capture->workload && (err = capture_start_command(capture)))
		return err;
	if (capture->waits &&
	    (err = wait_source_switch(capture->waits, !options->schedule.starts_off)))
		return err;

	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	run->command_runs = capture->workload;
	run->began_at = now;
	run->end_at = options->timeout_ns ? now + options->timeout_ns : UINT64_MAX;
	run->check_cpus_at = now + CPU_CHECK_MS * NSEC_PER_MSEC;
	return capture->flight ? NULL : output_publish(capture->output);
}

static bool command_has_ended(const struct capture *capture, int patience_ms)
{
	struct pollfd ended = { .fd = workload_fd(capture->workload), .events = POLLIN };

	return poll(&ended, 1, patience_ms) == 1;
}

static uint64_t next_turn_at(const struct capture_loop *run)
{
	const struct schedule *schedule = &run->capture->options.schedule;

	return run->turns_taken < schedule->count ?
		       run->began_at + schedule->turns_ns[run->turns_taken] :
		       UINT64_MAX;
}

static void wait_for_news(struct capture_loop *run)
{
	struct capture *capture = run->capture;
	struct pollfd sources[] = {
		{ run->command_runs ? workload_fd(capture->workload) : -1, POLLIN, 0 },
		{ capture->wake_fd, POLLIN, 0 },
		{ capture->options.signals ? capture->options.signals->fd : -1, POLLIN, 0 },
		{ run->rotation.is_awaited ? -1 : control_fd(capture->control), POLLIN, 0 },
	};
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	uint64_t until =
		CLAMP(MIN(next_turn_at(run), run->end_at), now, now + TICK_MS * NSEC_PER_MSEC);
	eventfd_t wakes;

	poll(sources, ARRAY_LEN(sources), (int)((until - now + NSEC_PER_MSEC - 1) / NSEC_PER_MSEC));
	if (sources[1].revents)
		eventfd_read(capture->wake_fd, &wakes);
	run->ending |= sources[0].revents || capture->stop_requested;
}

static void plan_rotation(struct capture_loop *run, bool is_requested)
{
	const struct capture *capture = run->capture;
	uint64_t delay =
		MIN(AFTERMATH_MS * NSEC_PER_MSEC, capture->options.output.retention.length_ns / 2);

	run->rotation.at = run->rotation.at ?: clock_ns(CLOCK_MONOTONIC) + delay;
	run->rotation.has_cause = true;
	run->rotation.is_requested |= is_requested;
}

static void take_signals(struct capture_loop *run)
{
	struct signals *signals = run->capture->options.signals;

	for (struct signal_event signal;
	     signals && !run->ending && signals_take(signals, &signal);) {
		if (signal.number == SIGUSR2) {
			plan_rotation(run, true);
		} else {
			run->interruption = signal;
			run->ending = true;
		}
	}
}

static struct error *obey_control(struct capture_loop *run)
{
	struct capture *capture = run->capture;
	struct control_request request;

	while (capture->control && !run->rotation.is_awaited &&
	       control_next(capture->control, &request)) {
		bool switches =
			request.command == CONTROL_ENABLE || request.command == CONTROL_DISABLE;
		struct error *err;

		if (request.command == CONTROL_UNKNOWN || request.argument[0]) {
			capture_notice(
				capture,
				"--control: ignored '%s'; the commands are enable, disable, snapshot, stop and "
				"ping, without arguments",
				request.argument);
		} else if (request.command == CONTROL_SNAPSHOT &&
			   !capture->options.output.rotation.is_enabled) {
			capture_notice(
				capture,
				"--control: ignored 'snapshot', which needs --keep-last or --switch-output");
		} else if (request.command == CONTROL_SNAPSHOT) {
			plan_rotation(run, true);
			run->rotation.is_awaited = true;
			break;
		} else if (switches) {
			run->whole = false;
			session_forget_cpu_times(&run->session);
			run->turns_taken = SIZE_MAX;
			if ((err = capture_switch(capture, request.command == CONTROL_ENABLE)))
				return err;
		}
		run->ending |= request.command == CONTROL_STOP;
		control_acknowledge(capture->control);
	}
	return NULL;
}

// The kernel ends the events of a CPU that goes offline, and does not bring them back with it.
static void check_cpus(struct capture_loop *run)
{
	struct cpu_list online;

	if (!sysfs_read_cpus(&online, "%s/devices/system/cpu/online", run->capture->machine->sysfs))
		return;
	CPU_LIST_FOR_EACH(cpu, &run->online)
		if (!cpu_list_has(&online, cpu) && cpu_list_has(&run->capture->cpus, cpu))
			capture_notice(run->capture,
				       "CPU %d went offline; its samples may end there", cpu);
	CPU_LIST_FOR_EACH(cpu, &online)
		if (!cpu_list_has(&run->online, cpu) && !run->capture->options.cpus &&
		    !cpu_list_has(&run->capture->cpus, cpu))
			capture_notice(run->capture, "CPU %d came online and is not sampled", cpu);
	run->online = online;
}

static struct error *keep_time(struct capture_loop *run)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	run->ending |= now >= run->end_at;
	if (now >= run->check_cpus_at || run->ending) {
		run->check_cpus_at = now + CPU_CHECK_MS * NSEC_PER_MSEC;
		check_cpus(run);
	}
	if (now < next_turn_at(run))
		return NULL;
	return capture_switch(run->capture, ++run->turns_taken % 2);
}

// It then rests until all that is retained is new, so that no two of its dumps overlap.
static void heed_trigger(struct capture_loop *run, uint64_t now)
{
	const struct capture_options *options = &run->capture->options;
	const char *test = TAKE(run->session.fired);

	if (!test || now < run->triggers_rest_until)
		return;
	run->triggers_rest_until = now + MAX(options->output.retention.length_ns, NSEC_PER_SEC);
	plan_rotation(run, false);
	g_autofree char *line = g_strdup_printf("triggered by %s", test);

	if (options->notify)
		options->notify(options->context, line);
}

static struct error *rotate(struct capture_loop *run)
{
	// What came before a signal or a trigger belongs in the file that it closes.
	bool is_cut = run->rotation.has_cause && !run->capture->flight;
	if (is_cut)
		session_catch_up(&run->session);
	struct error *err = session_rotate(&run->session, !run->rotation.is_requested);

	if (run->rotation.is_awaited)
		control_acknowledge(run->capture->control);
	run->rotation = (struct due_rotation){ 0 };
	run->whole = false;
	return err;
}

static struct error *keep_limits(struct capture_loop *run)
{
	struct capture *capture = run->capture;
	const struct capture_output *output = &capture->options.output;
	const struct rotation *rotation = &output->rotation;

	if (capture->plan->scope == SCOPE_THREADS)
		run->ending |= capture->plan->events->is_filtered ?
				       !wait_source_has_threads(capture->waits) :
				       rings_abandoned(capture->rings);
	if (output->max_size && output_total_size(capture->output) >= output->max_size) {
		capture_notice(capture, "the recording ended on reaching --max-size");
		run->ending = true;
	}
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	heed_trigger(run, now);
	if ((rotation->size && output_size(capture->output) >= rotation->size) ||
	    (rotation->interval_ns && now - run->session.began_ns >= rotation->interval_ns))
		run->rotation.at = run->rotation.at ?: now;
	return run->rotation.at && run->rotation.at <= clock_ns(CLOCK_MONOTONIC) && !run->ending ?
		       rotate(run) :
		       NULL;
}

static struct error *supervise(struct capture_loop *run)
{
	struct error *err = NULL;

	while (!err && !run->ending) {
		wait_for_news(run);
		drain_avoid_sampled_cpus(run->capture->drain);
		take_signals(run);
		err = obey_control(run) ?: keep_time(run);
		if (!err && !run->ending)
			err = session_advance(&run->session) ?: keep_limits(run);
	}
	return err;
}

static void stop_sampling(struct capture *capture)
{
	error_free(capture_switch(capture, false)); // Closing them stops them anyway.
	if (capture->poller)
		counter_poller_stop(capture->poller);
	drain_stop(capture->drain);
}

// Returns whether the command was asked to end by us alone, and not by the user.
static bool ask_command_to_end(struct capture_loop *run)
{
	struct workload *workload = run->capture->workload;

	if (command_has_ended(run->capture, 0))
		return false;
	if (!run->interruption.from_terminal)
		workload_signal(workload, run->interruption.number ?: SIGTERM);
	command_has_ended(run->capture, GRACE_MS);
	return !run->interruption.number;
}

static void note_command_times(struct capture_loop *run)
{
	if (!run->whole || !command_has_ended(run->capture, 0))
		return;

	struct workload_result result = workload_wait(run->capture->workload);
	run->session.run.wall_ns = result.wall_ns;
	run->session.run.user_ns = result.user_ns;
	run->session.run.system_ns = result.system_ns;
	run->session.run.finished = true;
}

// The recording is safe by now, so the command may take its time; another signal ends the wait.
static struct workload_result outwait_command(struct capture *capture)
{
	struct signals *signals = capture->options.signals;

	if (!command_has_ended(capture, 0))
		workload_signal(capture->workload, SIGTERM);
	for (int waited = 0; !command_has_ended(capture, GRACE_MS); waited++) {
		if (!signals || signals_take(signals, &(struct signal_event){ 0 }))
			workload_signal(capture->workload, SIGKILL);
		else if (!waited && capture->options.notify)
			capture->options.notify(capture->options.context,
						"waiting for the command to end; Ctrl-C kills it");
	}
	return workload_wait(capture->workload);
}

struct error *capture_run(struct capture *capture)
{
	struct capture_loop run = { .capture = capture,
				    .online = capture->machine->online,
				    .whole = capture->plan->scope == SCOPE_WORKLOAD &&
					     !capture->options.schedule.starts_off &&
					     !capture->options.request.no_inherit &&
					     !capture->flight };
	struct error *err = start(&run) ?: supervise(&run);
	bool dismissed = false;

	if (capture->drain)
		stop_sampling(capture);
	if (run.command_runs) {
		dismissed = ask_command_to_end(&run);
		note_command_times(&run);
	}
	if (!err)
		err = session_end(&run.session, run.rotation.at);
	if (run.rotation.is_awaited)
		control_acknowledge(capture->control);
	session_deinit(&run.session);
	if (run.command_runs) {
		struct workload_result result = outwait_command(capture);
		capture->exit_code = dismissed && result.signal ? 0 : result.exit_code;
	}
	return err;
}
