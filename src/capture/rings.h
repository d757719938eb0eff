// One ring for each CPU, shared by all the descriptors that were opened on that CPU.
#pragma once

#include "events/open.h"
#include "host/ring/ring.h"

struct rings;

struct ring_sizes {
	size_t size;
	// The rings of other CPUs carry no samples, and stay small. NULL is every CPU.
	const struct cpu_list *sampled;
};

// Where the memory cannot be locked, the error's errnum is EPERM or ENOMEM.
struct error *rings_create(struct host *host, const struct descriptor *descriptors, size_t count,
			   struct ring_sizes sizes, struct rings **ret);
void rings_destroy(struct rings *rings); // Accepts NULL.

size_t rings_count(const struct rings *rings);
struct ring *rings_at(struct rings *rings, size_t index);
int rings_cpu(const struct rings *rings, size_t index);

// One thread may wait, until a ring reaches its watermark or the time is up (-1: never). Once
// another thread has called rings_interrupt(), this returns false at once.
bool rings_wait(struct rings *rings, int timeout_ms);
void rings_interrupt(struct rings *rings);

// Whether rings_wait() has seen the last of the sampled threads and of their children end.
bool rings_abandoned(const struct rings *rings);
