// The maps through which the programs that see a sample hand it on.
#pragma once

#include "hooks.h"
#include "tasks.bpf.h"

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, HOOK_SLOTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} hooked SEC(".maps");

// Which event is being sampled. The kernel runs one such program at a time on a CPU.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct hooked_event);
} hooked_event SEC(".maps");

// By CPU, and then by the event's place.
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} sample_outputs SEC(".maps");

// By the event's place: the samples whose output event was gone.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, HOOKS_MOST_EVENTS);
	__type(key, __u32);
	__type(value, __u64);
} unwritten SEC(".maps");

// When this CPU began its latest report of a wait, for the programs that run after it.
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} report_began SEC(".maps");

char LICENSE[] SEC("license") = "Dual MIT/GPL";
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

enum {
	SAMPLE_IS_TAKEN,
	SAMPLE_GOES_ON,
};

#define RING_IS_FULL (-28) // -ENOSPC. The kernel counts those.

// Has the kernel write the sample, with all that its event asks for.
static __always_inline int write_sample(void *context)
{
	struct hooked_event *event = bpf_map_lookup_elem(&hooked_event, &(__u32){ 0 });

	if (!event || !event->has_outputs)
		return SAMPLE_GOES_ON;
	__u32 place = event->place, slot = bpf_get_smp_processor_id() * HOOKS_MOST_EVENTS + place;
	long status = bpf_perf_event_output(context, &sample_outputs, slot, event, 0);
	__u64 *count =
		status && status != RING_IS_FULL ? bpf_map_lookup_elem(&unwritten, &place) : NULL;

	if (count)
		__sync_fetch_and_add(count, 1);
	return SAMPLE_IS_TAKEN;
}

static __always_inline int pass_sample_on(void *context)
{
	bpf_tail_call(context, &hooked, HOOK_PYTHON);
	bpf_tail_call(context, &hooked, HOOK_WALK);
	return write_sample(context);
}
