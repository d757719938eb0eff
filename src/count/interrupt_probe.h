// Measures what interrupts cost outside their tracepoints: entry, exit, the hypervisor and the
// accounting's own programs. A thread spins on one CPU, and each gap in its progress, less what the
// accounting charged meanwhile, is one observation. The workload's own variation cannot enter into
// it.
#pragma once

#include <glib.h>

#include "base/vec.h"
#include "events/open.h"
#include "host/bpf/accounting.h"

// The per-CPU events that the accounting reads.
struct probed_counters {
	const struct opened_plan *opened; // NULL without any.
	const unsigned int *value_of_event;
};

struct probe_request {
	int cpu;
	// The probe ends after this many interrupts from `source`, or when its time is up.
	// ACCOUNTING_SOURCES is any. For SOURCE_PREEMPTION it yields to a second thread instead.
	enum accounting_source source;
	uint64_t interrupts;
	uint64_t nanoseconds;
	bool provoke; // Send it interrupts from `provoking_cpu`.
	int provoking_cpu;
};

// One gap, in which all hard interrupts came from one source. The softirqs that they brought along
// count towards them.
struct probe_hit {
	enum accounting_source source;
	unsigned int value; // The accounting's number for the clock or counter.
	unsigned int interrupts;
	double cost; // Of all the interrupts together.
	// The probe's own, within the gap.
	struct probe_work {
		unsigned int steps, rounds;
	} work;
};

typedef VEC(struct probe_hit) probe_hit_list;

// The result is empty if this process may not run on that CPU.
probe_hit_list probe_interrupts(const struct accounting *accounting,
				const struct probed_counters *counters,
				const struct probe_request *request);
