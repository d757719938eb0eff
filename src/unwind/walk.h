// One walk from a sample's registers to the root of its stack.
#pragma once

#include "perfdata/sample.h"
#include "unwind/cfi_cache.h"
#include "unwind/frame.h"

struct walk {
	const struct abi *abi;
	struct cfi_cache *cfi_cache;
	const struct space *space;
	struct stack_copy stack;
	struct frame frame;
	const struct generated_code *generated; // Or NULL.

	// The kernel's walk by frame pointers: where it began, and what it found, from the user pc
	// on.
	uint64_t first_record;
	const uint64_t *kernel_walk;
	size_t kernel_walk_count;

	uint64_t *frames; // Has room for UNWIND_MOST_FRAMES.
	size_t count;
	bool has_runtime_frames;

	// Private.
	struct rule rule; // Of `frame`.
	bool came_by_record, has_gap;
	uint16_t cause;
};

// Fills `frames`, and returns MARK_STACK_WHOLE, or MARK_STACK_CUT with its cause.
uint16_t walk_stack(struct walk *walk);

// Whether the rules and the code bear out each step among these frames, up to a root. Sets `count`
// to the number of frames that hold.
bool walk_check(struct walk *walk, const uint64_t *frames, size_t count);
