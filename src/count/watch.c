// Counters run throughout. A pause is a stretch whose counts are read and thrown away, which works
// alike for the kernel's counters and for the ledger.
#include "count/watch.h"

#include <errno.h>
#include <poll.h>

#include "base/io.h"
#include "count/meter.h"
#include "host/process/workload.h"

#define NEVER UINT64_MAX
#define TARGET_CHECK_NS (50 * NSEC_PER_MSEC)
// How long a workload may take to end once it is told to.
#define GRACE_MS 2000

struct watch {
	const struct watch_options *options;
	struct outcome *outcome;
	struct workload *workload;
	struct meter *meter;
	struct run *current, *total;

	bool counting, done, workload_ended;
	uint64_t start, last_read, intervals;
	uint64_t resume_at, interval_at, timeout_at, check_at;
};

static struct run *new_run(const struct watch_options *options)
{
	return run_create(options->layout->cell_count, options->plan->counter_count);
}

static struct error *read_counts(struct watch *watch)
{
	const struct watch_options *options = watch->options;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	struct error *err = meter_read(watch->meter, options->layout, options->scale,
				       watch->counting ? watch->current : NULL);

	if (watch->counting)
		watch->current->elapsed += now - watch->last_read;
	watch->last_read = now;
	return err || !options->split ? err : split_collect(options->split, watch->counting);
}

static struct error *set_counting(struct watch *watch, bool counting)
{
	struct error *err = read_counts(watch);

	watch->counting = counting;
	watch->resume_at = NEVER;
	return err;
}

// Completes what has been read, as an interval or as the whole run.
static struct error *close_stretch(struct watch *watch)
{
	const struct watch_options *options = watch->options;
	g_autoptr(Run) stretch = TAKE(watch->current);

	watch->current = new_run(options);
	meter_mark_present(watch->meter, options->layout, stretch);
	if (options->split)
		split_book(options->split, stretch);
	run_fill_tool_events(stretch, options->plan, 0);
	run_add(watch->total, stretch, options->plan);
	if (!options->schedule.interval)
		return NULL;
	return options->on_interval(options->context, stretch,
				    (double)(watch->last_read - watch->start) / NSEC_PER_SEC);
}

static struct error *end_interval(struct watch *watch, uint64_t now)
{
	const struct schedule *schedule = &watch->options->schedule;

	// The last one is closed with the run.
	if (++watch->intervals == schedule->interval_count) {
		watch->done = true;
		return NULL;
	}
	// Ends stay on the grid, however late one of them is read.
	watch->interval_at = now + schedule->interval - (now - watch->start) % schedule->interval;
	return read_counts(watch) ?: close_stretch(watch);
}

static struct error *serve_clock(struct watch *watch)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	struct error *err;

	if (now >= watch->resume_at && (err = set_counting(watch, true)))
		return err;
	if (now >= watch->check_at) {
		watch->done |= !target_alive(watch->options->target);
		watch->check_at = now + TARGET_CHECK_NS;
	}
	watch->done |= now >= watch->timeout_at;
	return !watch->done && now >= watch->interval_at ? end_interval(watch, now) : NULL;
}

static void serve_signals(struct watch *watch)
{
	struct signal_event event;

	while (signals_take(watch->options->signals, &event)) {
		// A workload decides for itself what a signal means, and is counted until it ends.
		if (!watch->workload)
			watch->done = true;
		else if (!event.from_terminal)
			workload_signal(watch->workload, event.number);
		watch->outcome->interrupted = true;
	}
}

static struct error *serve_control(struct watch *watch)
{
	const struct watch_options *options = watch->options;
	struct control_request request;

	while (control_next(options->control, &request)) {
		bool switches =
			request.command == CONTROL_ENABLE || request.command == CONTROL_DISABLE;
		struct error *err;

		if (request.command == CONTROL_UNKNOWN || request.command == CONTROL_SNAPSHOT ||
		    (switches && *request.argument))
			options->on_notice(options->context,
					   "ignored a control command: stat takes enable, disable, "
					   "stop and ping, for all events at once");
		else if (switches && (err = set_counting(watch, request.command == CONTROL_ENABLE)))
			return err;
		if (request.command == CONTROL_STOP)
			watch->done = watch->outcome->interrupted = true;
		control_acknowledge(options->control);
	}
	return NULL;
}

static struct error *wait_and_serve(struct watch *watch)
{
	struct pollfd workload_signals_control[] = {
		{ watch->workload ? workload_fd(watch->workload) : -1, POLLIN },
		{ watch->options->signals->fd, POLLIN },
		{ control_fd(watch->options->control), POLLIN },
	};
	struct pollfd *ready = workload_signals_control;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	uint64_t pause_or_check = MIN(watch->resume_at, watch->check_at);
	uint64_t interval_or_timeout = MIN(watch->interval_at, watch->timeout_at);
	uint64_t due = MIN(pause_or_check, interval_or_timeout), left = due > now ? due - now : 0;
	struct timespec limit = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
	struct error *err;

	if (ppoll(ready, ARRAY_LEN(workload_signals_control), due == NEVER ? NULL : &limit, NULL) <
	    0)
		return errno == EINTR ? NULL : error_os(errno, "wait for the workload");
	if (ready[0].revents)
		watch->done = watch->workload_ended = true;
	if (ready[1].revents)
		serve_signals(watch);
	if (ready[2].revents && (err = serve_control(watch)))
		return err;
	return serve_clock(watch);
}

static uint64_t after(uint64_t start, uint64_t time)
{
	return time ? start + time : NEVER;
}

static struct error *begin(struct watch *watch)
{
	const struct watch_options *options = watch->options;
	const struct schedule *schedule = &options->schedule;
	struct workload_options command = { options->command, &options->signals->previous };
	struct open_targets targets = *options->targets;
	bool follows_command = options->plan->scope == SCOPE_WORKLOAD;
	struct error *err;
	pid_t pid;

	if (options->command && (err = workload_prepare(&command, &watch->workload)))
		return err;
	if (follows_command) {
		pid = workload_pid(watch->workload);
		targets.threads = &pid;
	}
	if ((err = meter_open(options->plan, options->host, &targets, &watch->meter)) ||
	    (options->split && (err = split_start(options->split, &targets, follows_command))) ||
	    (err = set_counting(watch, !schedule->delay && !schedule->start_paused)))
		return err;
	watch->start = watch->last_read = clock_ns(CLOCK_MONOTONIC);
	watch->total->started = clock_ns(CLOCK_REALTIME);
	watch->resume_at = after(watch->start, schedule->delay);
	watch->interval_at = after(watch->start, schedule->interval);
	watch->timeout_at = after(watch->start + schedule->delay, schedule->timeout);
	watch->check_at = options->target && !options->command ? watch->start : NEVER;
	if (watch->workload && (err = workload_start(watch->workload)))
		watch->outcome->exit_code = workload_wait(watch->workload).exit_code;
	return err;
}

static void reap(struct watch *watch)
{
	struct pollfd ended = { workload_fd(watch->workload), POLLIN };
	struct workload_result result;

	if (!watch->workload_ended) {
		workload_signal(watch->workload, SIGTERM);
		if (poll(&ended, 1, GRACE_MS) < 1)
			workload_signal(watch->workload, SIGKILL);
	}
	result = workload_wait(watch->workload);
	watch->current->has_cpu_times = true;
	watch->current->user = result.user_ns;
	watch->current->system = result.system_ns;
	// Being ended on schedule is no failure.
	if (watch->workload_ended || !result.signal) {
		watch->outcome->exit_code = result.exit_code;
		watch->outcome->signal = result.signal;
	}
}

static struct error *count_to_the_end(struct watch *watch)
{
	const struct watch_options *options = watch->options;
	struct error *err = begin(watch);

	if (err)
		return err;
	while (!err && !watch->done)
		err = wait_and_serve(watch);
	err = err ?: read_counts(watch);
	if (watch->workload)
		reap(watch);
	if (err)
		return err;
	if (options->split && !options->schedule.interval)
		split_calibrate(options->split);
	return close_stretch(watch);
}

struct error *watch_run(const struct watch_options *options, struct outcome *outcome,
			struct run **ret)
{
	g_autoptr(Run) total = new_run(options);
	struct watch watch = { options, outcome, .current = new_run(options), .total = total };
	struct error *err;

	*outcome = (struct outcome){ 0 };
	err = count_to_the_end(&watch);
	meter_close(watch.meter);
	workload_destroy(watch.workload);
	run_destroy(watch.current);
	if (!err)
		*ret = TAKE(total);
	return err;
}

struct error *run_shell_command(const char *line, const struct signals *signals)
{
	char *words[] = { "/bin/sh", "-c", (char *)line, NULL };
	AUTO(workload_destroyp) struct workload *shell = NULL;
	struct error *err;
	int status;

	if ((err = workload_prepare(&(struct workload_options){ words, &signals->previous },
				    &shell)) ||
	    (err = workload_start(shell)))
		return err;
	status = workload_wait(shell).exit_code;
	return status ? error_new("'%s' ended with status %d", line, status) : NULL;
}
