// The planner: from a request and a machine to event attributes, with a reason for each choice.
// A plan owns all it points to, except the machine, which must outlive it.
#pragma once

#include <glib.h>

#include "events/request.h"
#include "host/host.h"
#include "host/machine.h"

#define PLAN_DEFAULT_FREQUENCY 4000
// Above the number of tracepoints in a kernel.
#define PLAN_MAX_EVENTS 16384
// The kernel's own perf clock, which no clock_gettime() id names.
#define PLAN_PERF_CLOCK (-1)

enum event_role {
	EVENT_SAMPLED,	// Writes samples to a ring, or is read with its group's (:S).
	EVENT_TRACKING, // A dummy that writes only mappings, comms and exits.
	EVENT_COUNTED,	// Is read with read(): every event of stat, and record's read events.
};

// Events that the counting tool measures itself. They are never opened.
enum tool_event {
	TOOL_NONE,
	TOOL_DURATION_TIME,
	TOOL_USER_TIME,
	TOOL_SYSTEM_TIME
};

struct plan_event {
	char *name; // As perf prints it: "cycles:u", "cpu_atom/cycles/", "sched:sched_switch".
	// The caller may change `wakeup_watermark` before opening.
	struct perf_event_attr attr;
	enum event_role role;
	enum tool_event tool;
	const struct pmu *pmu; // NULL for software events, tracepoints and breakpoints.
	struct cpu_list cpus;  // Where it exists. Uncore events open on these whatever the target.
	char *tracepoint;      // "system:name", or NULL.
	struct trace_probe *probe; // That tracepoint, if it was defined for this plan.
	unsigned int origin;	   // Which of the written events it comes from, counted from 1.
	char *filter;		   // Set by plan_open().

	size_t leader;	   // Index of its group's leader; its own index outside a group.
	size_t group_size; // On a leader, itself included; else 0. Members follow their leader.
	char *group_name;  // On the leader of `name{a,b}`; else NULL.
	bool weak_group;   // :W

	// Sampled events.
	bool batched;		     // Large PEBS: samples arrive long after they were taken.
	bool repair_ip;		     // Repair IPs from the branch stack while recording.
	bool drop_idle;		     // :I or --exclude-idle. The kernel is never asked to do it.
	bool callchain_is_internal;  // Collected for contexts or skid; the user asked for none.
	bool registers_are_internal; // REGS_USER is there only for skid or unwinding.
	bool unwind;		     // Has a stack copy.
	bool misses_kernel_time;     // A clock beside waits, by whose reports that is estimated.
	// It runs on whole CPUs, and the BPF programs of timed waits tell which of its records are
	// the target's.
	bool is_filtered;
	// The caller sets it for a clock with a BPF program. Its timers then prepare no stack,
	// which the kernel would do before it asks the program. Where one is wanted, the program
	// has the CPU's bpf-output event write the sample.
	bool samples_through_bpf;
	unsigned int timer_count; // On each CPU, for a clock of whole CPUs; else 0.
	enum wait_sampling
		waits; // Its samples are reports of waits. Timed ones need it on whole CPUs.
	// Its period keeps step with another precise event's: warn if collisions pass 1%.
	bool in_lock_step;

	// On a hybrid CPU: shared by the events that one written event became. Otherwise 0.
	unsigned int hybrid_whole;

	// Counted events.
	size_t counter;	  // Index into the plan's counters.
	double scale;	  // From a raw count to the counter's unit.
	bool unsupported; // Counting only: this machine cannot count it. plan_open() may set it.
	bool skip;	  // The caller sets it to have plan_open() leave the event out.

	GPtrArray *reasons; // Sentences for --explain.
};

// What the user sees as one count: the sum of its events, such as all boxes of an uncore PMU.
struct plan_counter {
	char *name;
	char *unit;	       // "" for a plain count. Clock events count nanoseconds, unit "ns".
	const char *rate_unit; // "B/s" or "W" where the rate is the figure of interest; else NULL.
	bool snapshot;	       // A level, not a running total: never subtract two reads.
};

struct plan {
	const struct machine *machine;
	enum plan_purpose purpose;
	enum plan_scope scope;
	// First the `ring_event_count` sampled and tracking events, which are a recording's
	// attributes and share one ring per CPU; then the counted ones.
	struct plan_event *events;
	size_t event_count, ring_event_count;
	struct plan_counter *counters; // In the order of the request.
	size_t counter_count;
	// The clock of all ring events: CLOCK_MONOTONIC, that of -k, or PLAN_PERF_CLOCK where a
	// clock id would spoil batching. With --large-pebs before Skylake no event has a time at
	// all.
	int clock;
	bool user_only; // No ring event samples the kernel, so nothing about it may be written.
	bool probed;	// The kernel was asked.
	// One line each, to print before the workload starts and to keep in the file.
	GPtrArray *notices;
};

// With a host, the planner asks the kernel what sysfs does not tell, by opening events on this
// process. With NULL it is a pure function. A refusal names the nearest request that works.
struct error *plan_create(const struct plan_request *request, const struct machine *machine,
			  struct host *host, struct plan **ret);
void plan_destroy(struct plan *plan);

DEFINE_CLEANUP(struct plan, plan_destroy)

// Counted by the CPU's own counters, even where sysfs shows none.
bool plan_event_is_core(const struct plan_event *event);

static inline bool plan_event_is_uncore(const struct plan_event *event)
{
	return event->pmu && event->pmu->is_uncore;
}

// It opens on whole CPUs, whatever the target.
static inline bool plan_event_takes_cpus(const struct plan_event *event)
{
	return plan_event_is_uncore(event) || event->waits == WAITS_TIMED || event->is_filtered;
}

// Turns a clock's attribute into that of one of its timers. Each sample stands for the clock's
// period.
void plan_event_as_timer(const struct plan_event *event, unsigned int timer,
			 struct perf_event_attr *attr);
