// An entry's stack, with the context that each frame ran in. A system call's stack has user frames
// under kernel ones, and with irq_in_task an interrupt's frames stand on those of its victim.
#pragma once

#include "query/view.h"

// For the callers of what the entry's context itself ran.
struct frame_contexts {
	uint16_t in_kernel, elsewhere;
};

struct frame_contexts frame_contexts_of(const struct view *view, const struct view_entry *entry);

static inline enum context frame_context(const struct profile *profile,
					 struct frame_contexts contexts, uint32_t frame)
{
	return contexts.in_kernel != contexts.elsewhere && profile_dso_of(profile, frame)->kernel ?
		       contexts.in_kernel :
		       contexts.elsewhere;
}

// A caller's buffer: start it zeroed and reuse it.
struct marked_stack {
	struct frame_list frames; // Leaf first.
	VEC(uint8_t) contexts;	  // An enum context for each.
};

void marked_stack_read(struct marked_stack *stack, const struct view *view,
		       const struct view_entry *entry);
void marked_stack_clear(struct marked_stack *stack);
