#include "query/timeline/marked_stack.h"

void marked_stack_read(struct marked_stack *stack, const struct view *view,
		       const struct view_entry *entry)
{
	const struct profile *profile = view->profile;
	enum context in_kernel = entry->context;
	// The leaf is where the sample was taken, whatever binary holds it.
	uint32_t own_sites = 1, sites = 0;

	view_stack(view, entry->id, &stack->frames);
	vec_extend_to(&stack->contexts, stack->frames.count);
	memset(stack->contexts.items, entry->context, stack->frames.count);
	if (entry->context == CONTEXT_USER || entry->context == CONTEXT_GUEST ||
	    context_is_waiting(entry->context))
		return;
	if (context_is_irq(entry->context)) {
		uint32_t execution = profile->entries.items[entry->id].execution;

		own_sites = MAX(profile->executions.items[execution].own_sites, 1);
		in_kernel = entry->origin->facts.idle_task ? CONTEXT_IDLE : CONTEXT_KERNEL;
	}
	for (size_t i = 0; i < stack->frames.count; i++) {
		uint32_t frame = stack->frames.items[i];

		sites += !profile->frames.items[frame].inner_count;
		if (sites > own_sites)
			stack->contexts.items[i] =
				profile_dso_of(profile, frame)->kernel ? in_kernel : CONTEXT_USER;
	}
}

void marked_stack_clear(struct marked_stack *stack)
{
	vec_free(&stack->frames);
	vec_free(&stack->contexts);
}
