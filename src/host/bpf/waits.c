#include "host/bpf/waits.h"

#include <errno.h>

#include "base/io.h"
#include "host/bpf/programs.h"

#define SHORTEST_PERIOD (500 * NSEC_PER_USEC)
#define LONGEST_PERIOD NSEC_PER_SEC
#define ADJUSTING_INTERVAL (40 * NSEC_PER_MSEC)

enum {
	SPARE_SEEDS = 1024,
#ifdef __x86_64__
	REGISTER_WORDS = 21,
#else
	REGISTER_WORDS = WAITS_REGISTER_WORDS,
#endif
};

struct wait_timer {
	struct programs *programs;
	volatile struct waits_variables *variables;
	const volatile uint8_t *followed; // By pid.
	uint64_t reports_a_second;
	uint64_t adjusted_at, reports_then;
};

DEFINE_CLEANUP(struct wait_timer, wait_timer_close)

static bool is_always_required(const char *tracepoint)
{
	return true;
}

static struct error *attach(struct programs *programs)
{
	if (programs_attach(programs, "on_arrival", "sched_exit_tp") &&
	    programs_attach_kprobe(programs, "on_switch_finished", "finish_task_switch.isra.0") &&
	    programs_attach_kprobe(programs, "on_switch_finished", "finish_task_switch"))
		return error_new(
			"the kernel has neither kprobes nor the tracepoint sched_exit_tp of Linux 6.15");
	int status = programs_attach(programs, "on_switch", NULL);

	return status ? programs_explain(
				error_os(-status, "attach to the tracepoint sched_switch")) :
			programs_attach_all(programs, is_always_required);
}

struct error *wait_timer_open(const struct wait_timer_options *options, struct wait_timer **ret)
{
	AUTO(wait_timer_closep) struct wait_timer *timer = g_new0(struct wait_timer, 1);
	struct waits_settings settings = { .inherit = options->inherit,
					   .register_words = REGISTER_WORDS,
					   .lists_pids = options->filters };
	const struct map_size sizes[] = { { "seeds", 2 * options->thread_count + SPARE_SEEDS },
					  { "followed_pids",
					    options->filters ? WAITS_PID_BLOCKS : 1 },
					  { "outputs", options->cpu_count },
					  { 0 } };
	static const char *const filter[] = { "on_sample", NULL };
	struct error *err =
		followed_target_of(options->scope, options->cgroup_fd, &settings.target) ?:
			programs_load(
				&(struct programs_request){
					PROGRAMS_OF_WAITS, &settings, sizeof(settings), sizes,
					*options->hooks->stubs, options->filters ? NULL : filter },
				&timer->programs);

	if (err)
		return err;
	if (!(timer->variables = programs_map_memory(timer->programs, ".bss")))
		return error_os(errno, "map the BPF programs' variables");
	timer->variables->period_ns = SHORTEST_PERIOD;
	timer->reports_a_second = MAX(options->reports_a_second, 1);
	if (options->filters &&
	    !(timer->followed = programs_map_memory(timer->programs, "followed_pids")))
		return error_os(errno, "map the BPF programs' list of processes");
	if ((err = attach(timer->programs)) ||
	    (options->filters &&
	     (err = hooks_plug_in(options->hooks, HOOK_FILTER, timer->programs, *filter))))
		return err;
	*ret = TAKE(timer);
	return NULL;
}

void wait_timer_close(struct wait_timer *timer)
{
	if (timer)
		programs_close(timer->programs);
	g_free(timer);
}

void wait_timer_want(struct wait_timer *timer, pid_t tid, bool from_exec)
{
	if (programs_map_set(timer->programs, "seeds", &tid, &(uint32_t){ from_exec }))
		timer->variables->tasks_missed++;
}

struct error *wait_timer_set_output(struct wait_timer *timer, int cpu, int event_fd)
{
	int status = programs_map_set(timer->programs, "outputs", &cpu, &event_fd);

	return status ? error_os(-status, "let BPF report waits on CPU %d", cpu) : NULL;
}

struct error *wait_timer_pass(struct wait_timer *timer, enum waits_pass pass, uint64_t shortest_ns,
			      GByteArray *ret)
{
	timer->variables->pass = pass;
	timer->variables->shortest_reported_ns = shortest_ns;
	int status = programs_iterate(timer->programs, "each_task", ret);

	return status ? error_os(-status, "list the waiting threads") : NULL;
}

void wait_timer_adjust_period(struct wait_timer *timer)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC), reports = timer->variables->reports;

	if (now - timer->adjusted_at < ADJUSTING_INTERVAL)
		return;
	double allowed =
		(double)timer->reports_a_second * (double)(now - timer->adjusted_at) / NSEC_PER_SEC;
	double factor = (double)(reports - timer->reports_then) / allowed;
	double period = (double)timer->variables->period_ns * CLAMP(factor, 0.5, 16);

	timer->variables->period_ns = (uint64_t)CLAMP(period, SHORTEST_PERIOD, LONGEST_PERIOD);
	timer->adjusted_at = now;
	timer->reports_then = reports;
}

uint64_t wait_timer_tasks_missed(const struct wait_timer *timer)
{
	return timer->variables->tasks_missed;
}

uint64_t wait_timer_reports_missed(const struct wait_timer *timer)
{
	return timer->variables->reports_missed;
}

bool wait_timer_has_threads(const struct wait_timer *timer)
{
	return timer->variables->thread_count;
}

bool wait_timer_follows(const struct wait_timer *timer, pid_t pid)
{
	return pid > 0 && pid < WAITS_PID_BLOCKS * WAITS_PIDS_IN_BLOCK && timer->followed[pid];
}

const struct programs *wait_timer_programs(const struct wait_timer *timer)
{
	return timer->programs;
}
