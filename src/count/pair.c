#include "count/pair.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/io.h"
#include "count/counter_reader.h"
#include "host/process/limits.h"
#include "host/process/proc.h"
#include "host/process/workload.h"

// The part of a command's CPU time that its first thread must have had to count as all of it.
#define NEARLY_ALL 0.98

enum {
	KEPT_OUTPUT = 4096,
	PIPE_SIZE = 1 << 20, // So that a command seldom waits for us.
};

struct child_process {
	const struct shell_command *command;
	struct workload *workload;
	int output;
	GString *output_end;
	uint64_t start, queued_before;
	bool is_running;
	struct workload_result result;
	struct command_times times;
};

static void child_clear(struct child_process *child)
{
	workload_destroy(child->workload);
	if (child->output_end) {
		closep(&child->output);
		g_string_free(child->output_end, true);
	}
}

static struct error *child_prepare(const struct shell_command *command,
				   const struct signals *signals, struct child_process *child)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_os(errno, "prepare to run '%s'", command->text);
	AUTO(closep) int written = ends[1];

	*child = (struct child_process){ command, .output = ends[0],
					 .output_end = g_string_new(NULL) };
	fcntl(child->output, F_SETFL, O_NONBLOCK);
	fcntl(child->output, F_SETPIPE_SZ, PIPE_SIZE);
	return workload_prepare(&(struct workload_options){ command->words, &signals->previous,
							    .output_fd = written },
				&child->workload);
}

static struct error *child_start(struct child_process *child)
{
	child->queued_before = proc_scheduled_time(workload_pid(child->workload)).queued_ns;
	child->is_running = true;
	child->start = clock_ns(CLOCK_MONOTONIC);
	return workload_start(child->workload);
}

// At most a pipeful, as a child that was left behind may write for ever.
static void read_output(struct child_process *child)
{
	char piece[16 * KEPT_OUTPUT];
	ssize_t size = -1;

	for (size_t total = 0; child->output >= 0 && total < PIPE_SIZE &&
			       (size = read(child->output, piece, sizeof(piece))) > 0;
	     total += (size_t)size) {
		GString *end = g_string_append_len(child->output_end, piece, size);

		g_string_erase(end, 0, (gssize)(end->len - MIN(end->len, KEPT_OUTPUT)));
	}
	if (!size) {
		close(child->output);
		child->output = -1;
	}
}

static struct error *child_finish(struct child_process *child, uint64_t end)
{
	struct scheduled_time first = proc_scheduled_time(workload_pid(child->workload));
	struct workload_result result = child->result = workload_wait(child->workload);
	uint64_t on_cpu = result.user_ns + result.system_ns;

	child->is_running = false;
	child->times = (struct command_times){
		.elapsed = MAX(end, child->start + 1) - child->start,
		.on_cpu = on_cpu,
		.queued = first.queued_ns - MIN(first.queued_ns, child->queued_before),
		.is_one_thread = (double)first.running_ns >= NEARLY_ALL * (double)on_cpu,
	};
	if (!result.exit_code)
		return NULL;
	read_output(child);
	struct error *err = result.signal ?
				    error_new("'%s' was ended by a signal: %s",
					      child->command->text, g_strsignal(result.signal)) :
				    error_new("'%s' failed with status %d", child->command->text,
					      result.exit_code);

	g_strchomp(child->output_end->str);
	return *child->output_end->str ? error_advise(err, "%s", child->output_end->str) :
					 error_advise(err, "it printed nothing");
}

static struct error *pass_on_signal(struct child_process *children, size_t count,
				    struct signals *signals)
{
	struct signal_event event;

	if (!signals_take(signals, &event))
		return NULL;
	for (size_t i = 0; i < count && !event.from_terminal; i++)
		workload_signal(children[i].workload, event.number);
	struct error *err = error_new("interrupted by a signal");

	err->errnum = EINTR;
	return err;
}

// Until one of them ends or has output.
static struct error *serve(struct child_process *children, size_t count, struct signals *signals)
{
	struct pollfd polled[1 + 2 * SIDES] = { { signals->fd, POLLIN } };
	struct pollfd *ends = polled + 1, *outputs = ends + count;
	uint64_t queued = proc_scheduled_time(getpid()).queued_ns;

	for (size_t i = 0; i < count; i++) {
		ends[i] = (struct pollfd){
			children[i].is_running ? workload_fd(children[i].workload) : -1, POLLIN
		};
		outputs[i] = (struct pollfd){ children[i].output, POLLIN };
	}
	if (poll(polled, 1 + 2 * count, -1) < 0)
		return errno == EINTR ? NULL : error_os(errno, "wait for the commands");
	// Our own wait for a CPU came after the command's end.
	uint64_t now = clock_ns(CLOCK_MONOTONIC),
		 end = now - (proc_scheduled_time(getpid()).queued_ns - queued);
	struct error *err = pass_on_signal(children, count, signals);

	for (size_t i = 0; !err && i < count; i++) {
		if (ends[i].revents)
			err = child_finish(&children[i], end);
		else if (outputs[i].revents)
			read_output(&children[i]);
	}
	return err;
}

static struct error *run_children(struct child_process *children, size_t count,
				  struct signals *signals)
{
	struct error *err = NULL;

	for (size_t i = 0; !err && i < count; i++)
		err = child_start(&children[i]);
	while (!err && (children[0].is_running || children[count - 1].is_running))
		err = serve(children, count, signals);
	return err;
}

struct error *shell_command_run(const struct shell_command *command, struct signals *signals)
{
	AUTO(child_clear) struct child_process child = { 0 };

	return command->text ?
		       child_prepare(command, signals, &child) ?: run_children(&child, 1, signals) :
		       NULL;
}

// `children` are in the order in which they start.
static struct error *run_sides(const struct pair_options *options, struct child_process *children,
			       size_t count)
{
	struct error *err = NULL;

	for (size_t i = 0; !err && i < count; i++)
		err = shell_command_run(
			&options->preparations[children[i].command - options->commands],
			options->signals);
	err = err ?: run_children(children, count, options->signals);
	for (size_t i = 0; !err && i < count; i++)
		err = shell_command_run(&options->cleanups[children[i].command - options->commands],
					options->signals);
	return err;
}

struct layout *pair_layout(const struct plan *plan, const struct open_targets *two_threads)
{
	return layout_create(AGGREGATE_THREAD, plan, two_threads, NULL);
}

static struct error *count_children(const struct pair_options *options,
				    struct child_process children[SIDES], const pid_t pids[SIDES],
				    struct run *counts)
{
	const struct open_targets targets = { .threads = pids, .thread_count = SIDES };
	AUTO(layout_destroyp) struct layout *layout = pair_layout(options->plan, &targets);
	AUTO(counter_reader_closep) struct counter_reader *reader = NULL;
	struct error *err = counter_reader_open(options->plan, options->host, &targets, &reader);

	if (err || (options->split && (err = split_start(options->split, &targets, true))))
		return err;
	err = options->together		      ? run_sides(options, children, SIDES) :
	      run_sides(options, children, 1) ?:
						run_sides(options, children + 1, 1);
	counter_reader_mark_present(reader, layout, counts);
	err = err ?: counter_reader_read(reader, layout, true, counts);
	return err || !options->split ? err : split_collect(options->split, true);
}

struct error *pair_run(const struct pair_options *options, enum side first, bool calibrate,
		       struct pair *ret)
{
	AUTO(run_destroyp) struct run *counts = run_create(SIDES, options->plan->counter_count);
	struct child_process children[SIDES] = { 0 };
	pid_t pids[SIDES];
	struct error *err = NULL;

	for (size_t i = 0; !err && i < SIDES; i++) {
		if ((err = child_prepare(&options->commands[i ^ first], options->signals,
					 &children[i])))
			break;
		pids[i ^ first] = workload_pid(children[i].workload);
		if (options->cpu >= 0)
			thread_keep_on_cpu(pids[i ^ first], options->cpu);
	}
	err = err ?: count_children(options, children, pids, counts);
	if (!err && options->split && calibrate)
		split_calibrate(options->split);
	if (!err && options->split)
		split_charge(options->split, counts);
	for (size_t i = 0; i < SIDES; i++) {
		ret->times[i ^ first] = children[i].times;
		counts->has_cpu_times = true;
		counts->elapsed = children[i].times.elapsed;
		counts->user = children[i].result.user_ns;
		counts->system = children[i].result.system_ns;
		run_fill_tool_events(counts, options->plan, i ^ first);
		child_clear(&children[i]);
	}
	ret->counts = err ? NULL : TAKE(counts);
	return err;
}
