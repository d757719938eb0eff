#include "query/timeline/marked_stack.h"

struct frame_contexts frame_contexts_of(const struct view *view, const struct view_entry *entry)
{
	enum context own = entry->context;

	if (context_is_irq(own) && view->filter.irq_in_task)
		return (struct frame_contexts){ entry->origin->facts.idle_task ? CONTEXT_IDLE :
										 CONTEXT_KERNEL,
						CONTEXT_USER };
	if (context_is_irq(own) || own == CONTEXT_GUEST || context_is_waiting(own))
		return (struct frame_contexts){ own, own };
	return (struct frame_contexts){ own, CONTEXT_USER };
}

void marked_stack_read(struct marked_stack *stack, const struct view *view,
		       const struct view_entry *entry)
{
	const struct profile *profile = view->profile;
	struct frame_contexts contexts = frame_contexts_of(view, entry);
	uint32_t execution = profile->entries.items[entry->id].execution, sites = 0;
	// The leaf is where the sample was taken, whatever binary holds it.
	uint32_t own_sites = context_is_irq(entry->context) ?
				     MAX(profile->executions.items[execution].own_sites, 1) :
				     1;

	view_stack(view, entry->id, &stack->frames);
	stack->contexts.count = 0;
	vec_for_each(frame, &stack->frames) {
		sites += !profile->frames.items[*frame].inner_count;
		vec_push(&stack->contexts, sites > own_sites ?
						   frame_context(profile, contexts, *frame) :
						   entry->context);
	}
}

void marked_stack_clear(struct marked_stack *stack)
{
	vec_free(&stack->frames);
	vec_free(&stack->contexts);
}
