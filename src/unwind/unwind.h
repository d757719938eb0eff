// Turns a sample's registers and stack copy into an ordinary callchain.
// An unwinder caches what it learns and serves one thread; any number may share the binaries.
#pragma once

#include "perfdata/architecture.h"
#include "perfdata/sample.h"
#include "tasks/space.h"
#include "unwind/frame.h"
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

// What unwind_sample() made of a sample elsewhere.
struct user_stack {
	uint64_t space_serial;
	const uint64_t *frames;
	size_t count;
	uint16_t marks;
};

// Has the effect of unwind_sample(), unless the stack was walked in another space.
bool unwind_adopt(struct unwinder *unwinder, const struct space *space,
		  const struct user_stack *stack, struct perf_sample *sample);

// One frame of generated code, for a runtime that knows its layout.
struct generated_step {
	const struct space *space;
	const struct stack_copy *stack;
	const struct frame *frame;
	uint64_t *names; // It writes the frame's runtime addresses here, innermost first.
	size_t room;	 // At least one.
	struct frame caller;
	bool has_caller, outruns_copy;
};

struct generated_code {
	// Returns how many names it wrote; 0 if the code is not its own.
	size_t (*step)(void *context, struct generated_step *step);
	void *context;
};

void unwind_sample_through(struct unwinder *unwinder, const struct space *space,
			   struct perf_sample *sample, const struct generated_code *generated);

// Of a sample that was taken on this machine; 0 if it has no user registers.
uint64_t unwind_stack_pointer(const struct perf_sample *sample);

// Checks each step of a chain that the kernel has walked, as if it were our own. Where one fails,
// the stack is cut, and the address that the step began at is returned; otherwise 0.
uint64_t unwind_check_walked(struct unwinder *unwinder, const struct space *space,
			     struct perf_sample *sample);
