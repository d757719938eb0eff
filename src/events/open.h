// Opens a plan's events on CPUs and threads. It maps no ring and enables nothing: group leaders
// start disabled, and with SCOPE_WORKLOAD those that follow the command start when it execs.
#pragma once

#include "events/plan.h"

struct descriptor;

struct open_targets {
	// SCOPE_WORKLOAD and SCOPE_THREADS. A thread that has gone is skipped; if all have, that
	// is an error.
	const pid_t *threads;
	size_t thread_count;
	// SCOPE_CPUS: descriptors of cgroup folders, or -1 for all tasks; every event opens in
	// each. May be empty.
	const int *cgroups;
	size_t cgroup_count;
	// NULL is every online CPU; tracking and uncore events ignore it. Ring events open once per
	// CPU and thread. Counted events of a thread open once, with CPU -1, unless a list is given
	// here.
	const struct cpu_list *cpus;
	// May be NULL. For what a task must inherit with the event: it is called as each one opens.
	void (*on_open)(void *context, const struct descriptor *descriptor);
	void *context;
};

struct descriptor {
	size_t event;	    // Index into the plan's events.
	int cpu;	    // Or -1.
	pid_t thread;	    // Or -1.
	int cgroup;	    // Index into the targets' cgroups, or -1.
	unsigned int timer; // Which of its event's.
	bool is_output;	    // See `samples_through_bpf`. It is always on.
	int fd;
	uint64_t id; // Ring events only.
	bool leads;  // It is its group's leader, or alone.
	// A ring of those that follow one thread for one written event, each on its type of core.
	const struct descriptor *next_part;
};

struct opened_plan {
	struct host *host;
	const struct plan *plan;
	struct descriptor *descriptors; // In order of event.
	size_t count;
};

// May be called again for each run. It raises the soft limit on open files when it must. When
// counting, an event that the machine lacks gets `unsupported` and no descriptors.
struct error *plan_open(struct plan *plan, struct host *host, const struct open_targets *targets,
			struct opened_plan **ret);
void opened_plan_close(struct opened_plan *opened);

DEFINE_CLEANUP(struct opened_plan, opened_plan_close)

// Call once the rings are mapped and before releasing a workload. Enables what does not wait for
// an exec; under `start_disabled` the caller leaves out the measuring events with `tracking_only`.
struct error *opened_plan_start(const struct opened_plan *opened, bool tracking_only);
// Turns the sampled and counted events on or off. Tracking goes on.
struct error *opened_plan_enable(const struct opened_plan *opened, bool enable);

// Running totals since the event was opened, neither scaled nor corrected for multiplexing.
struct event_count {
	uint64_t value;
	uint64_t enabled, running; // Nanoseconds; counted events only.
	uint64_t lost;		   // Records lost to a full ring, with PERF_FORMAT_LOST.
};

// Time on another type of core does not count as enabled, so under multiplexing `enabled` is an
// estimate, and may shrink. Returns 0 or a negative errno. Any thread may call it.
int opened_plan_read(const struct opened_plan *opened, const struct descriptor *descriptor,
		     struct event_count *ret);
