// Counters run throughout. A pause is a stretch whose counts are read and thrown away, which works
// alike for the kernel's counters and for the accounting.
#include "count/stat_loop.h"

#include <errno.h>
#include <poll.h>

#include "base/io.h"
#include "count/counter_reader.h"
#include "host/process/workload.h"

#define NEVER UINT64_MAX
#define TARGET_CHECK_NS (50 * NSEC_PER_MSEC)
// How long a workload may take to end once it is told to.
#define GRACE_MS 2000

struct stat_loop {
	const struct stat_loop_options *options;
	struct outcome *outcome;
	struct workload *workload;
	struct counter_reader *reader;
	struct run *current, *total;

	bool counting, done, workload_ended;
	uint64_t start, last_read, intervals;
	uint64_t resume_at, interval_at, timeout_at, check_at;
};

static struct run *new_run(const struct stat_loop_options *options)
{
	return run_create(options->layout->cell_count, options->plan->counter_count);
}

static struct error *read_counts(struct stat_loop *loop)
{
	const struct stat_loop_options *options = loop->options;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	struct error *err = counter_reader_read(loop->reader, options->layout, options->scale,
						loop->counting ? loop->current : NULL);

	if (loop->counting)
		loop->current->elapsed += now - loop->last_read;
	loop->last_read = now;
	return err || !options->split ? err : split_collect(options->split, loop->counting);
}

static struct error *set_counting(struct stat_loop *loop, bool counting)
{
	struct error *err = read_counts(loop);

	loop->counting = counting;
	loop->resume_at = NEVER;
	return err;
}

// Completes what has been read, as an interval or as the whole run.
static struct error *close_stretch(struct stat_loop *loop)
{
	const struct stat_loop_options *options = loop->options;
	AUTO(run_destroyp) struct run *stretch = TAKE(loop->current);

	loop->current = new_run(options);
	counter_reader_mark_present(loop->reader, options->layout, stretch);
	if (options->split)
		split_charge(options->split, stretch);
	run_fill_tool_events(stretch, options->plan, 0);
	run_add(loop->total, stretch, options->plan);
	if (!options->schedule.interval)
		return NULL;
	return options->on_interval(options->context, stretch,
				    (double)(loop->last_read - loop->start) / NSEC_PER_SEC);
}

static struct error *end_interval(struct stat_loop *loop, uint64_t now)
{
	const struct count_schedule *schedule = &loop->options->schedule;

	// The last one is closed with the run.
	if (++loop->intervals == schedule->interval_count) {
		loop->done = true;
		return NULL;
	}
	// Ends stay on the grid, however late one of them is read.
	loop->interval_at = now + schedule->interval - (now - loop->start) % schedule->interval;
	return read_counts(loop) ?: close_stretch(loop);
}

static struct error *serve_clock(struct stat_loop *loop)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	struct error *err;

	if (now >= loop->resume_at && (err = set_counting(loop, true)))
		return err;
	if (now >= loop->check_at) {
		loop->done |= !target_alive(loop->options->target);
		loop->check_at = now + TARGET_CHECK_NS;
	}
	loop->done |= now >= loop->timeout_at;
	return !loop->done && now >= loop->interval_at ? end_interval(loop, now) : NULL;
}

static void serve_signals(struct stat_loop *loop)
{
	struct signal_event event;

	while (signals_take(loop->options->signals, &event)) {
		// A workload decides for itself what a signal means, and is counted until it ends.
		if (!loop->workload)
			loop->done = true;
		else if (!event.from_terminal)
			workload_signal(loop->workload, event.number);
		loop->outcome->interrupted = true;
	}
}

static struct error *serve_control(struct stat_loop *loop)
{
	const struct stat_loop_options *options = loop->options;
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
		else if (switches && (err = set_counting(loop, request.command == CONTROL_ENABLE)))
			return err;
		if (request.command == CONTROL_STOP)
			loop->done = loop->outcome->interrupted = true;
		control_acknowledge(options->control);
	}
	return NULL;
}

static struct error *wait_and_serve(struct stat_loop *loop)
{
	struct pollfd workload_signals_control[] = {
		{ loop->workload ? workload_fd(loop->workload) : -1, POLLIN },
		{ loop->options->signals->fd, POLLIN },
		{ control_fd(loop->options->control), POLLIN },
	};
	struct pollfd *ready = workload_signals_control;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	uint64_t pause_or_check = MIN(loop->resume_at, loop->check_at);
	uint64_t interval_or_timeout = MIN(loop->interval_at, loop->timeout_at);
	uint64_t due = MIN(pause_or_check, interval_or_timeout), left = due > now ? due - now : 0;
	struct timespec limit = { (time_t)(left / NSEC_PER_SEC), (long)(left % NSEC_PER_SEC) };
	struct error *err;

	if (ppoll(ready, ARRAY_LEN(workload_signals_control), due == NEVER ? NULL : &limit, NULL) <
	    0)
		return errno == EINTR ? NULL : error_os(errno, "wait for the workload");
	if (ready[0].revents)
		loop->done = loop->workload_ended = true;
	if (ready[1].revents)
		serve_signals(loop);
	if (ready[2].revents && (err = serve_control(loop)))
		return err;
	return serve_clock(loop);
}

static uint64_t after(uint64_t start, uint64_t time)
{
	return time ? start + time : NEVER;
}

static struct error *begin(struct stat_loop *loop)
{
	const struct stat_loop_options *options = loop->options;
	const struct count_schedule *schedule = &options->schedule;
	struct workload_options command = { options->command, &options->signals->previous };
	struct open_targets targets = *options->targets;
	bool follows_command = options->plan->scope == SCOPE_WORKLOAD;
	struct error *err;
	pid_t pid;

	if (options->command && (err = workload_prepare(&command, &loop->workload)))
		return err;
	if (follows_command) {
		pid = workload_pid(loop->workload);
		targets.threads = &pid;
	}
	if ((err = counter_reader_open(options->plan, options->host, &targets, &loop->reader)) ||
	    (options->split && (err = split_start(options->split, &targets, follows_command))) ||
	    (err = set_counting(loop, !schedule->delay && !schedule->start_paused)))
		return err;
	loop->start = loop->last_read = clock_ns(CLOCK_MONOTONIC);
	loop->total->started = clock_ns(CLOCK_REALTIME);
	loop->resume_at = after(loop->start, schedule->delay);
	loop->interval_at = after(loop->start, schedule->interval);
	loop->timeout_at = after(loop->start + schedule->delay, schedule->timeout);
	loop->check_at = options->target && !options->command ? loop->start : NEVER;
	if (loop->workload && (err = workload_start(loop->workload)))
		loop->outcome->exit_code = workload_wait(loop->workload).exit_code;
	return err;
}

static void reap(struct stat_loop *loop)
{
	struct pollfd ended = { workload_fd(loop->workload), POLLIN };
	struct workload_result result;

	if (!loop->workload_ended) {
		workload_signal(loop->workload, SIGTERM);
		if (poll(&ended, 1, GRACE_MS) < 1)
			workload_signal(loop->workload, SIGKILL);
	}
	result = workload_wait(loop->workload);
	loop->current->has_cpu_times = true;
	loop->current->user = result.user_ns;
	loop->current->system = result.system_ns;
	// Being ended on schedule is no failure.
	if (loop->workload_ended || !result.signal) {
		loop->outcome->exit_code = result.exit_code;
		loop->outcome->signal = result.signal;
	}
}

static struct error *count_to_the_end(struct stat_loop *loop)
{
	const struct stat_loop_options *options = loop->options;
	struct error *err = begin(loop);

	if (err)
		return err;
	while (!err && !loop->done)
		err = wait_and_serve(loop);
	err = err ?: read_counts(loop);
	if (loop->workload)
		reap(loop);
	if (err)
		return err;
	if (options->split && !options->schedule.interval)
		split_calibrate(options->split);
	return close_stretch(loop);
}

struct error *stat_loop_run(const struct stat_loop_options *options, struct outcome *outcome,
			    struct run **ret)
{
	AUTO(run_destroyp) struct run *total = new_run(options);
	struct stat_loop loop = { options, outcome, .current = new_run(options), .total = total };
	struct error *err;

	*outcome = (struct outcome){ 0 };
	err = count_to_the_end(&loop);
	counter_reader_close(loop.reader);
	workload_destroy(loop.workload);
	run_destroy(loop.current);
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
