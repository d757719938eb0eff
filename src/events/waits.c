// The event under which waits are recorded. It never overflows: BPF programs write to it, or the
// recorder makes its samples up.
#include "base/io.h"
#include "events/planner.h"
#include "events/refusal.h"
#include "perfdata/event.h"

// A thread leaves up to a period unsampled on each CPU that it visits, which passes for kernel
// time.
#define LONGEST_PERIOD_TO_ESTIMATE_BY (2500 * NSEC_PER_USEC)

static struct draft *draft_of_waits(const struct planner *planner, const char *name,
				    const char *reason)
{
	const struct plan_request *request = planner->request;
	struct draft *draft = draft_new(planner->machine, NULL, name);
	struct perf_event_attr *attr = &draft->event.attr;

	draft->event.waits = request->waits;
	draft->event.unwind = draft->event.registers_are_internal = true;
	attr->config = PERF_COUNT_SW_BPF_OUTPUT;
	attr->sample_period = 1;
	attr->sample_type = SAMPLE_IDENTITY | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW |
			    PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
			    (request->cgroups ? PERF_SAMPLE_CGROUP : 0);
	attr->sample_regs_user = request->unwind_registers;
	attr->sample_stack_user =
		((request->call_graph.stack_size ?: request->default_stack_size) + 7) & ~7U;
	attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel =
		request->waits == WAITS_POLLED;
	draft_add_reason(draft, "%s", reason);
	return draft;
}

// A thread's own events are switched with it, and its timer is set and cancelled each time. On a
// virtual machine that costs a busy server a third of its throughput, and so makes up much of the
// time that is to be explained.
static void let_clock_take_cpus(const struct planner *planner, struct draft *clock)
{
	const struct plan_request *request = planner->request;
	struct perf_event_attr *attr = &clock->event.attr;

	if (!request->clock_may_take_cpus || request->waits != WAITS_TIMED ||
	    request->switch_events || attr->config != PERF_COUNT_SW_CPU_CLOCK || !attr->freq ||
	    !draft_is_lone_clock(clock) || attr->inherit == request->no_inherit)
		return;
	clock->event.is_filtered = true;
	attr->inherit = false;
	draft_add_reason(clock, "it runs on whole CPUs, and BPF keeps the target's samples");
}

// NULL unless the missing time can be estimated.
static const char *why_kernel_time_is_missed(const struct plan_request *request,
					     const struct plan_event *clock)
{
	if (request->leaves_out_cpus ||
	    event_clock_period(&clock->attr) > LONGEST_PERIOD_TO_ESTIMATE_BY)
		return NULL;
	if (request->waits == WAITS_POLLED && clock->attr.exclude_kernel)
		return "the kernel is not sampled, so its time is estimated: each thread's running time, less that of its samples";
	if (clock->is_filtered && !clock->attr.exclude_kernel && !clock->attr.exclude_user)
		return "a CPU's timer misses the first microseconds after a thread wakes, so those are estimated: the time of a thread's short turns, less that of their samples";
	return NULL;
}

struct error *plan_waits(struct planner *planner)
{
	const struct plan_request *request = planner->request;
	struct plan_event *clock = NULL;
	guint sampled = 0;

	if (!request->waits)
		return NULL;
	if (request->waits == WAITS_POLLED && request->scope == SCOPE_CPUS)
		return error_advise(error_new("the waits of whole CPUs or cgroups need BPF"),
				    "run as root, or name a command or -p");
	if (planner->plan->clock == PLAN_PERF_CLOCK || !request->unwind_registers)
		return error_advise(
			error_new(
				"waits need a clock that the recorder can read, on x86-64 or arm64"),
			"add -k monotonic");
	DRAFTS_FOR_EACH(draft, planner->drafts) {
		sampled += draft->event.role == EVENT_SAMPLED;
		if (!clock && draft->event.role == EVENT_SAMPLED &&
		    event_counts_time(&draft->event.attr))
			clock = &draft->event;
	}
	if (clock && planner->drafts->len == 1)
		let_clock_take_cpus(planner, planner->drafts->pdata[0]);
	g_ptr_array_insert(
		planner->drafts, (int)sampled,
		draft_of_waits(
			planner, "offcpu-time",
			request->waits == WAITS_TIMED ?
				"BPF programs time every wait, and sample them by their length" :
				"without BPF, the recorder looks at each thread in /proc about every millisecond"));
	const char *why = clock ? why_kernel_time_is_missed(request, clock) : NULL;

	if (why) {
		clock->misses_kernel_time = true;
		g_ptr_array_insert(planner->drafts, (int)sampled + 1,
				   draft_of_waits(planner, KERNEL_TIME_EVENT, why));
	}
	return NULL;
}
