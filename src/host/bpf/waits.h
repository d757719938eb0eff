// Loads and steers the BPF programs that time waits. Their reports are samples of a bpf-output
// event.
#pragma once

#include <sys/types.h>

#include "host/bpf/hooks.h"
#include "host/bpf/waits_layout.h"

struct wait_timer_options {
	enum followed_scope scope;
	int cgroup_fd;
	bool inherit;
	int cpu_count;	     // One more than the highest CPU number.
	size_t thread_count; // About how many will be wanted.
	const struct hooks *hooks;
	bool filters; // The events of whole CPUs: a hooked clock's samples, and others by their
		      // pids.
	uint64_t reports_a_second; // The period grows to keep within this.
};

struct programs;
struct wait_timer;

// An error names the privilege or the kernel feature that is missing.
struct error *wait_timer_open(const struct wait_timer_options *options, struct wait_timer **ret);
void wait_timer_close(struct wait_timer *timer); // Accepts NULL.

// For the next PASS_FOLLOW.
void wait_timer_want(struct wait_timer *timer, pid_t tid, bool from_exec);
struct error *wait_timer_set_output(struct wait_timer *timer, int cpu, int event_fd);
// `ret` may be NULL, and otherwise gets a struct open_wait for each wait of at least that length.
struct error *wait_timer_pass(struct wait_timer *timer, enum waits_pass pass, uint64_t shortest_ns,
			      GByteArray *ret);
// Call it a few times a second.
void wait_timer_adjust_period(struct wait_timer *timer);
uint64_t wait_timer_tasks_missed(const struct wait_timer *timer);
uint64_t wait_timer_reports_missed(const struct wait_timer *timer);
bool wait_timer_has_threads(const struct wait_timer *timer);
// Only with `filters`. It holds until the process's id is used again.
bool wait_timer_follows(const struct wait_timer *timer, pid_t pid);
const struct programs *wait_timer_programs(const struct wait_timer *timer);
