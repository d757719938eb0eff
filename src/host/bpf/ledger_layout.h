// The memory that the BPF programs of the ledger share with user space.
#pragma once

#include "targets.h"

enum {
	LEDGER_MAX_COUNTERS = 24,
	// Value 0 is time in nanoseconds; value 1 + n is counter n.
	LEDGER_CLOCK = 0,
	LEDGER_VALUES = 1 + LEDGER_MAX_COUNTERS,
	LEDGER_MAX_TASKS = 32768,
	LEDGER_SOFTIRQS = 10,
	LEDGER_DEVICES = 40,
	LEDGER_NAME_SIZE = 32,
};

// The x86 vectors that have entry and exit tracepoints of their own.
#define LEDGER_VECTORS(X)       \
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
enum ledger_source {
	SOURCE_FIRST_SOFTIRQ,
	SOURCE_NMI = SOURCE_FIRST_SOFTIRQ + LEDGER_SOFTIRQS,
#define LEDGER_SOURCE(name) SOURCE_##name,
	LEDGER_VECTORS(LEDGER_SOURCE)
#undef LEDGER_SOURCE
	SOURCE_FIRST_DEVICE,
	SOURCE_OTHER_DEVICES = SOURCE_FIRST_DEVICE + LEDGER_DEVICES,
	// No interrupt: the switch to a stranger that one forced. It has a count and no bracket.
	SOURCE_PREEMPTION,
	LEDGER_SOURCES,
};

struct ledger_settings {
	struct followed_target target;
	__u32 value_count, cpu_count, rows_per_account;
	__u8 inherit, has_read_value, keeps_own_softirqs;
};

enum ledger_account {
	ACCOUNT_NONE,
	ACCOUNT_PROBE,
	ACCOUNT_IDLE,
	ACCOUNT_TARGET, // Threads that are counted apart take the numbers from here up.
};

// What one account has used on one CPU. Totals only grow.
struct ledger_sums {
	__u64 switches;	     // Times that the account left the CPU.
	__u64 unseen_slices; // Times that it had been on the CPU with nothing booked.
	// Hard interrupts and NMIs: how many, and the sum and the last of their source numbers.
	__u64 interrupts, source_sum, last_source;
	struct ledger_sum {
		__u64 raw;	 // Everything, interrupts included.
		__u64 bracketed; // The part between entry and exit tracepoints.
		__u64 running;	 // Nanoseconds for which the counter was on the PMU.
	} values[LEDGER_VALUES];
};

struct ledger_row {
	struct ledger_sums sums;
	struct ledger_cost {
		__u64 count;
		__u64 values[LEDGER_VALUES];
	} sources[LEDGER_SOURCES];
} __attribute__((aligned(64)));

struct ledger_device {
	__u32 irq_plus_one; // Zero while the slot is free.
	char name[LEDGER_NAME_SIZE];
};

struct ledger_variables {
	struct ledger_device devices[LEDGER_DEVICES];
	__u64 tasks_missed;
	__u64 probe_task;
};

// A task that user space asks for, by its thread id.
struct ledger_seed {
	__u32 account;
	__u32 from_exec;
};

// The argument of the `settle` program.
enum ledger_caller {
	CALLER_READER,
	CALLER_PROBE,
};
