// The settings, maps and per-CPU state of the accounting's BPF programs.
#pragma once

#include "accounting_layout.h"
#include "tasks.bpf.h"

enum level {
	LEVEL_SOFT,
	LEVEL_HARD,
	LEVEL_NMI,
	LEVELS
};

const volatile struct accounting_settings settings;
struct accounting_variables variables;

struct bracket {
	__u32 depth;
	__u32 account;
	__u64 start[ACCOUNTING_VALUES];
	__u64 end[ACCOUNTING_VALUES];
	__u64 spent[ACCOUNTING_VALUES];
};

struct cpu_state {
	__u32 account;
	__u32 settling;
	__u64 own_softirqs; // A bit for each that the running task has raised itself.
	__u64 deep_exits;
	__u64 last_exit; // The time, of any level.
	struct bpf_perf_event_value settled[ACCOUNTING_VALUES];
	struct bracket levels[LEVELS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpu_states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct accounting_row);
} rows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, struct accounting_seed);
} seeds SEC(".maps");

// Keyed by the task's address, which unlike its id survives an exec from a second thread.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, ACCOUNTING_MAX_TASKS);
	__type(key, __u64);
	__type(value, __u32);
} followed SEC(".maps");

#define for_each_value(v) for (__u32 v = 0; v < ACCOUNTING_VALUES && v < settings.value_count; v++)

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&cpu_states, &key);
}

static __always_inline struct accounting_row *row_of(__u32 account)
{
	__u32 key = account * settings.rows_per_account;

	if (account == ACCOUNT_NONE)
		return NULL;
	if (settings.rows_per_account > 1)
		key += bpf_get_smp_processor_id();
	return bpf_map_lookup_elem(&rows, &key);
}

// A counter that this CPU lacks reads as zero.
static __always_inline void read_value(__u32 value, struct bpf_perf_event_value *out)
{
	__u32 key = (value - 1) * settings.cpu_count + bpf_get_smp_processor_id();

	if (value == ACCOUNTING_CLOCK) {
		out->counter = out->running = bpf_ktime_get_ns();
	} else if (settings.has_read_value) {
		bpf_perf_event_read_value(&counters, key, out, sizeof(*out));
	} else {
		__s64 count = bpf_perf_event_read(&counters, key);

		out->counter = count & ~(count >> 63);
		out->running = 0;
	}
}

// Without a branch, which would double the paths that the verifier walks for each value.
static __always_inline __u64 increase(__u64 from, __u64 to)
{
	__s64 difference = to - from, sign = difference >> 63;

	OPAQUE(sign);
	return difference & ~sign;
}
