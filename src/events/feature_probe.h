// Asks the kernel by opening an event and closing it again, since version numbers do not tell.
#pragma once

#include "events/request.h"
#include "host/host.h"
#include "host/machine.h"

// What the kernel lets this process do.
struct abilities {
	bool kernel_level; // Measure the kernel, not only user code.
	bool cpu_wide;
	bool build_ids;	      // In mapping records, from Linux 5.12.
	bool lost_counts;     // PERF_FORMAT_LOST, from 6.0.
	bool kernel_symbols;  // KSYMBOL and BPF_EVENT records, from 5.1.
	bool inherited_reads; // PERF_SAMPLE_READ together with inherit, from 6.12.
};

// Fails if no event at all may be opened. Without a host, it goes by the paranoid level and the
// capabilities, presumes a new kernel, and takes another machine's user to be root.
struct error *probe_abilities(const struct machine *machine, struct host *host,
			      enum plan_purpose purpose, struct abilities *ret);

// Opens it on this process, or with `cpu` >= 0 on that whole CPU. Returns 0 or an errno.
int probe_event(struct host *host, const struct perf_event_attr *attr, int cpu);
// Whether a generic or cache event can be counted. Without a host: whether there is a core PMU.
bool probe_generic_event(const struct machine *machine, struct host *host, uint32_t type,
			 uint64_t config);
