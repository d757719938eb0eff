// Gives each entry its context, from the names of its kernel frames.
#include "profile/builder.h"

typedef VEC(struct kernel_frame) kernel_frames;

uint32_t intern_execution(struct profile *profile, struct execution found)
{
	if (found.is_own_softirq && profile->options.keeps_own_softirqs)
		found = (struct execution){ CONTEXT_KERNEL, .is_own_softirq = true };
	struct profile_execution execution = { .context = found.context,
					       .own_sites = (uint16_t)found.own_frames,
					       .is_own_softirq = found.is_own_softirq };

	if (found.irq) {
		g_autofree char *irq = g_strndup(found.irq, found.irq_size);
		g_autofree char *entity =
			g_strconcat("[", context_name(found.context), ":", irq, "]", NULL);

		execution.irq = g_string_chunk_insert_const(profile->builder->strings, irq);
		execution.entity = g_string_chunk_insert_const(profile->builder->strings, entity);
	}
	return set_intern(&profile->executions, &execution);
}

// A branch may be far older than its sample, so all that is known of it is its side.
static struct execution classify_branch(const struct profile *profile,
					const struct profile_entry *entry)
{
	const struct stacks *stacks = profile->stacks;
	uint32_t source = stacks_at(stacks, entry->stack)->site;

	return (struct execution){ stacks->sites.items[source].key.in_kernel ? CONTEXT_UNKNOWN :
									       CONTEXT_USER };
}

static struct execution classify(const struct profile *profile, const struct profile_entry *entry,
				 kernel_frames *frames)
{
	struct context_facts facts = profile->origins.items[entry->origin].facts;

	if (profile->options.mode == PROFILE_BRANCHES || profile->options.mode == PROFILE_BLOCKS)
		return classify_branch(profile, entry);
	frames->count = 0;
	for (uint32_t id = entry->stack; facts.in_kernel && id != STACK_ROOT;) {
		const struct stack_node *node = stacks_at(profile->stacks, id);
		const struct site *site = &profile->stacks->sites.items[node->site];

		if (!site->key.in_kernel)
			break;
		vec_push(frames, site->kernel_frame);
		id = node->parent;
	}
	struct execution found = context_classify(facts, frames->items, frames->count);
	const char *named = profile->origins.items[entry->origin].irq;

	if (named && context_is_irq(found.context)) {
		found.irq = named;
		found.irq_size = strlen(named);
	}
	return found;
}

void classify_new_entries(struct profile *profile)
{
	kernel_frames frames = { 0 };
	struct execution last = { CONTEXT_COUNT };
	uint32_t last_id = 0;

	for (size_t i = profile->builder->classified_entries; i < profile->entries.count; i++) {
		struct execution found = classify(profile, &profile->entries.items[i], &frames);

		if (found.context != last.context || found.irq != last.irq ||
		    found.own_frames != last.own_frames ||
		    found.is_own_softirq != last.is_own_softirq)
			last_id = intern_execution(profile, found);
		last = found;
		profile->entries.items[i].execution = last_id;
	}
	profile->builder->classified_entries = profile->entries.count;
	vec_free(&frames);
}
