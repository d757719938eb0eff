// A host with the PMUs of another machine. A core event is a timer of the real kernel, one cycle a
// nanosecond, so tasks, mappings and IPs are real. Its records pass through pebs.c on their way to
// the ring. Uncore counters grow at a fixed rate. What was done goes to ledger.json in the tree.
#pragma once

#include "base/vec.h"
#include "host/host.h"
#include "host/machine.h"
#include "host/ring/ring.h"

enum {
	COUNTERS_PER_CORE = 4,
	PERF_CLOCK = CLOCK_MONOTONIC, // Stands in for the kernel's own.
};

// Each is a file in the folder fake/ of the tree. None comes from the planner's tables.
struct hardware {
	enum {
		INTEL,
		AMD_BRS,
		AMD_LBR,
		ARM
	} core;
	int pebs_format, max_precise, branches;
	int batch;   // The records in a full PEBS buffer.
	int replays; // So many earlier samples come again with each, as on a machine with more
		     // CPUs.
	uint64_t branch_source, branch_target; // Of every recorded branch.
	bool has_watchdog;		       // It holds one counter of each core.
	bool lacks_extended_types; // A generic event cannot name its PMU, as on arm64 before 6.6.
	int core_sharers, uncore_sharers; // Counters run for one part in so many.
};

struct fake_event {
	struct perf_event_attr attr, real_attr;
	const struct pmu *pmu; // NULL for the real kernel's own events.
	int fd, cpu;
	uint64_t id;
	struct fake_event *leader;
	int counters_taken; // On a leader.
	struct fake_ring *ring;
	bool started;
	// A task's event on a hybrid CPU runs on one type of core: `fd` on its first CPU, these on
	// the rest.
	fd_list other_fds;

	uint64_t enabled_at, enabled_ns; // Uncore; the first is 0 while it is off.
	uint64_t reads, first_value, last_value;
	uint64_t overflows, samples, exact, collisions, overtaken;
	bool batched;
};

struct fake_ring {
	struct ring real, shown;
	GPtrArray *events;
	GByteArray *buffer; // Samples that the CPU has not yet handed over.
	int buffered;
	GQueue recent;	       // The samples to replay.
	size_t overtaken_size; // How much of the buffer a record of a task has overtaken.
	struct ring_scratch scratch;
};

struct host *fake_host_create(const struct machine *machine);

// rules.c: what perf_event_open() would say, as 0 or an errno.
int rules_check(const struct hardware *hardware, const struct fake_event *event, pid_t pid);
bool rules_allow_batching(const struct hardware *hardware, const struct perf_event_attr *attr);

// clock.c: tells how to get PERF_CLOCK from the TSC, as hardware does and few guests do.
void clock_share(struct perf_event_mmap_page *page);

// pebs.c: moves records from the real ring to the one that cleanperf sees.
void ring_pump(const struct hardware *hardware, struct fake_ring *ring);
void ring_flush(struct fake_ring *ring);

// Intel's count of slots has a fixed counter, and its parts need none.
static inline bool is_slots(const struct fake_event *event)
{
	return event->pmu && event->pmu->is_core && event->attr.type == event->pmu->type &&
	       event->attr.config == 0x400;
}

static inline bool is_part_of_slots(const struct fake_event *event)
{
	return event->pmu && event->pmu->is_core && event->attr.type == event->pmu->type &&
	       event->attr.config >= 0x8000 && event->attr.config <= 0x8700 &&
	       !(event->attr.config & 0xff);
}
