// Turns a sample's registers and stack copy into an ordinary callchain.
// An unwinder caches what it learns and serves one thread; any number may share the binaries.
#pragma once

#include "perfdata/architecture.h"
#include "perfdata/sample.h"

struct space;
struct unwinder;

enum {
	UNWIND_DEFAULT_STACK_SIZE = 48 * 1024,
	// Half a record, which leaves room for the kernel's frames and any other field.
	UNWIND_MOST_FRAMES = RECORD_MAX_SIZE / sizeof(uint64_t) / 2,
};

// Stands in a chain where frames are missing. No code can have this address.
#define UNWIND_GAP UINT64_C(0x2170616720706167)

// The mask for sample_regs_user; 0 if this architecture's stacks cannot be unwound.
uint64_t unwind_registers(const struct architecture *architecture);

static inline bool unwind_concerns(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_STACK_USER &&
	       attr->sample_type & PERF_SAMPLE_REGS_USER;
}

// Cheap: the caches are made on first use. The spaces it is given must come from one `tasks`.
struct unwinder *unwinder_create(const struct architecture *architecture);
void unwinder_destroy(struct unwinder *unwinder); // Accepts NULL.

// Replaces the user part of the callchain and marks the stack whole or cut. The kernel's
// own user frames, if any, continue the stack past the end of the copy, so the copy may have been
// shortened. The new chain lasts until the next call. A sample without user registers, such as a
// kernel thread's, is left alone. Apply the skid policy first.
void unwind_sample(struct unwinder *unwinder, const struct space *space,
		   struct perf_sample *sample);
