#include "profile/stacks.h"

struct stacks *stacks_create(void)
{
	struct stacks *stacks = g_new0(struct stacks, 1);
	struct site_key truncated = { .kind = SITE_TRUNCATED };

	stacks->truncated_site = set_intern(&stacks->sites, &truncated);
	return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
	set_free(&stacks->sites);
	vec_free(&stacks->site_frames);
	vec_free(&stacks->words);
	vec_free(&stacks->heads);
	set_free(&stacks->later_entries);
	index_free(&stacks->index);
	g_free(stacks);
}

struct wanted_stack {
	const struct stacks *stacks;
	struct stack stack;
};

static inline bool matches(const void *key, uint32_t id)
{
	const struct wanted_stack *wanted = key;
	struct stack known = stacks_at(wanted->stacks, id);

	return known.count == wanted->stack.count &&
	       !memcmp(known.sites, wanted->stack.sites, known.count * sizeof(uint32_t));
}

uint32_t stacks_intern(struct stacks *stacks, struct stack stack, uint32_t hash)
{
	uint32_t id = index_intern(&stacks->index, hash, matches,
				   &(struct wanted_stack){ stacks, stack });

	if (id == stacks->heads.count) {
		vec_push(&stacks->heads,
			 (struct stack_head){ stacks->words.count, (uint32_t)stack.count,
					      INDEX_ABSENT });
		vec_reserve(&stacks->words, stack.count);
		memcpy(stacks->words.items + stacks->words.count, stack.sites,
		       stack.count * sizeof(uint32_t));
		stacks->words.count += stack.count;
	}
	return id;
}
