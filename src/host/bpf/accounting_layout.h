// The memory that the BPF programs of the accounting share with user space.
#pragma once

#include "targets.h"

enum {
	ACCOUNTING_MAX_COUNTERS = 24,
	// Value 0 is time in nanoseconds; value 1 + n is counter n.
	ACCOUNTING_CLOCK = 0,
	ACCOUNTING_VALUES = 1 + ACCOUNTING_MAX_COUNTERS,
	ACCOUNTING_MAX_TASKS = 32768,
	ACCOUNTING_SOFTIRQS = 10,
	ACCOUNTING_DEVICES = 40,
	ACCOUNTING_NAME_SIZE = 32,
};

// The x86 vectors that have entry and exit tracepoints of their own.
#define ACCOUNTING_VECTORS(X)   \
	X(local_timer)          \
	X(reschedule)           \
	X(call_function)        \
	X(call_function_single) \
	X(irq_work)             \
	X(x86_platform_ipi)     \
	X(spurious_apic)        \
	X(error_apic)           \
	X(thermal_apic)         \
	X(threshold_apic)       \
	X(deferred_error_apic)

// Which interrupt it was.
enum accounting_source {
	SOURCE_FIRST_SOFTIRQ,
	SOURCE_NMI = SOURCE_FIRST_SOFTIRQ + ACCOUNTING_SOFTIRQS,
#define ACCOUNTING_SOURCE(name) SOURCE_##name,
	ACCOUNTING_VECTORS(ACCOUNTING_SOURCE)
#undef ACCOUNTING_SOURCE
	SOURCE_FIRST_DEVICE,
	SOURCE_OTHER_DEVICES = SOURCE_FIRST_DEVICE + ACCOUNTING_DEVICES,
	// No interrupt: the switch to a stranger that one forced. It has a count and no bracket.
	SOURCE_PREEMPTION,
	ACCOUNTING_SOURCES,
};

struct accounting_settings {
	struct followed_target target;
	__u32 value_count, cpu_count, rows_per_account;
	__u8 inherit, has_read_value, keeps_own_softirqs;
};

enum account_number {
	ACCOUNT_NONE,
	ACCOUNT_PROBE,
	ACCOUNT_IDLE,
	ACCOUNT_TARGET, // Threads that are counted apart take the numbers from here up.
};

// What one account has used on one CPU. Totals only grow.
struct accounting_sums {
	__u64 switches;	     // Times that the account left the CPU.
	__u64 unseen_slices; // Times that it had been on the CPU with nothing charged.
	// Hard interrupts and NMIs: how many, and the sum and the last of their source numbers.
	__u64 interrupts, source_sum, last_source;
	struct accounting_sum {
		__u64 raw;	 // Everything, interrupts included.
		__u64 bracketed; // The part between entry and exit tracepoints.
		__u64 running;	 // Nanoseconds for which the counter was on the PMU.
	} values[ACCOUNTING_VALUES];
};

struct accounting_row {
	struct accounting_sums sums;
	struct accounting_cost {
		__u64 count;
		__u64 values[ACCOUNTING_VALUES];
	} sources[ACCOUNTING_SOURCES];
} __attribute__((aligned(64)));

struct accounting_device {
	__u32 irq_plus_one; // Zero while the slot is free.
	char name[ACCOUNTING_NAME_SIZE];
};

struct accounting_variables {
	struct accounting_device devices[ACCOUNTING_DEVICES];
	__u64 tasks_missed;
	__u64 probe_task;
};

// A task that user space asks for, by its thread id.
struct accounting_seed {
	__u32 account;
	__u32 from_exec;
};

// The argument of the `settle` program.
enum accounting_caller {
	CALLER_READER,
	CALLER_PROBE,
};
