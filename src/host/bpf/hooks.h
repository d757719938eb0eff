// A place for BPF programs in the way of the samples. An event hands its program to the tasks that
// inherit it, so one must be there from the start; but ours take tens of milliseconds to load. So
// the start gets a stub, and they are plugged in if and when they are needed.
#pragma once

#include <linux/types.h>

enum {
	HOOKS_MOST_EVENTS = 8
};

enum hook_slot {
	HOOK_FILTER,
	HOOK_PYTHON,
	HOOK_WALK,
	HOOK_SLOTS,
};

struct hooked_event {
	__u8 index, may_be_walked, excludes_kernel, has_kernel_chain;
	__u8 is_filtered; // Only what HOOK_FILTER passes on is sampled.
	__u8 has_outputs; // A sample that goes on is written by another event, in `sample_outputs`.
	__u8 place;	  // Among the hooked events.
};

// The same for a process and those that it forks, until they exec. /proc/PID/stat has all three.
static inline __u64 image_token(__u64 start_code, __u64 end_code, __u64 start_stack)
{
	return start_stack * 0x9e3779b97f4a7c15 ^ start_code * 0xc2b2ae3d27d4eb4f ^ end_code;
}

#ifndef __bpf__
#include "host/bpf/programs.h"

// A zeroed one is empty.
struct hooks {
	struct programs *stubs[HOOKS_MOST_EVENTS]; // They share the maps of the first.
	struct hooked_event events[HOOKS_MOST_EVENTS];
	uint64_t unwritten[HOOKS_MOST_EVENTS];
	size_t count;
};

// `cpu_count` is one more than the highest CPU number.
struct error *hooks_add(struct hooks *hooks, struct hooked_event event, int cpu_count);
// The descriptor of that event's stub, for PERF_EVENT_IOC_SET_BPF, or -1.
int hooks_stub_of(const struct hooks *hooks, size_t event);
// Returns 0 or a negative errno.
int hooks_set_output(const struct hooks *hooks, size_t event, int cpu, int fd);
// The samples that found their output event gone, since the last call.
uint64_t hooks_take_unwritten(struct hooks *hooks, size_t event);
struct error *hooks_plug_in(const struct hooks *hooks, enum hook_slot slot,
			    const struct programs *programs, const char *program);
void hooks_clear(struct hooks *hooks);

// Whether the kernel has bpf_loop(), which came with Linux 5.17.
bool hooks_can_loop(void);
// The size of a ring buffer that gives each CPU this many bytes.
uint32_t hooks_ring_size(size_t cpu_count, size_t bytes_for_each);
#endif
