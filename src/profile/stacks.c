#include "profile/stacks.h"

#define STACKS_AT_ONCE 512

// The root's hash is 0.
static inline uint64_t stack_hash(uint64_t of_parent, uint32_t site)
{
	__uint128_t product = (__uint128_t)(of_parent ^ site ^ UINT64_C(0xa0761d6478bd642f)) *
			      UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

struct wanted_node {
	const struct stacks *stacks;
	uint64_t hash;
	uint32_t site;
};

// The callers are compared by their hash alone, since following them costs a cache miss each. Among
// a million stacks of one leaf, two collide once in 30 million profiles.
static inline bool matches(const void *key, uint32_t id)
{
	const struct wanted_node *wanted = key;
	const struct stack_node *node = stacks_at(wanted->stacks, id);

	return node->hash == wanted->hash && node->site == wanted->site;
}

static uint32_t intern_node(struct stacks *stacks, uint64_t hash, uint32_t parent, uint32_t site,
			    uint32_t depth)
{
	uint32_t id = index_intern(&stacks->index, (uint32_t)hash, matches,
				   &(struct wanted_node){ stacks, hash, site });

	if (id == stacks->nodes.count) {
		vec_reserve(&stacks->nodes, 1);
		stacks->nodes.items[stacks->nodes.count++] =
			(struct stack_node){ hash, parent, site, depth, INDEX_ABSENT };
	}
	return id;
}

struct stacks *stacks_create(void)
{
	struct stacks *stacks = g_new0(struct stacks, 1);
	struct site_key truncated = { .kind = SITE_TRUNCATED };

	stacks->truncated_site = set_intern(&stacks->sites, &truncated);
	intern_node(stacks, 0, STACK_ROOT, NO_SITE, 0);
	return stacks;
}

void stacks_destroy(struct stacks *stacks)
{
	set_free(&stacks->sites);
	vec_free(&stacks->site_frames);
	set_free(&stacks->later_entries);
	vec_free(&stacks->nodes);
	index_free(&stacks->index);
	vec_free(&stacks->preorder);
	g_free(stacks);
}

uint32_t stacks_child(struct stacks *stacks, uint32_t parent, uint32_t site)
{
	const struct stack_node *above = stacks_at(stacks, parent);

	return intern_node(stacks, stack_hash(above->hash, site), parent, site, above->depth + 1);
}

uint32_t stack_batch_close(struct stack_batch *batch)
{
	uint32_t first = (uint32_t)batch->hashes.count, end = (uint32_t)batch->sites.count;
	uint64_t hash = 0;

	vec_reserve(&batch->hashes, end - first);
	batch->hashes.count = end;
	for (uint32_t i = end; i-- > first;)
		batch->hashes.items[i] = hash = stack_hash(hash, batch->sites.items[i]);
	vec_push(&batch->stacks, (struct batched_stack){ first, first, end, STACK_ROOT });
	return (uint32_t)batch->stacks.count - 1;
}

void stack_batch_clear(struct stack_batch *batch)
{
	vec_free(&batch->sites);
	vec_free(&batch->hashes);
	vec_free(&batch->stacks);
	vec_free(&batch->searching);
}

// One step towards the root for each stack that is still searching. Their cache misses overlap.
static void search_one_level(const struct stacks *stacks, struct stack_batch *batch)
{
	const uint64_t *hashes = batch->hashes.items;
	struct batched_stack *all = batch->stacks.items;
	size_t left = 0;

	vec_for_each(id, &batch->searching)
		index_prefetch(&stacks->index, (uint32_t)hashes[all[*id].known]);
	vec_for_each(id, &batch->searching) {
		uint32_t guess = index_guess(&stacks->index, (uint32_t)hashes[all[*id].known]);

		__builtin_prefetch(stacks_at(stacks, guess));
	}
	vec_for_each(id, &batch->searching) {
		struct batched_stack *stack = &all[*id];
		struct wanted_node wanted = { stacks, hashes[stack->known],
					      batch->sites.items[stack->known] };
		uint32_t found =
			index_find(&stacks->index, (uint32_t)wanted.hash, matches, &wanted);

		if (found != INDEX_ABSENT)
			stack->node = found;
		else if (++stack->known < stack->end)
			batch->searching.items[left++] = *id;
	}
	batch->searching.count = left;
}

static void add_new_nodes(struct stacks *stacks, const struct stack_batch *batch,
			  struct batched_stack *stack)
{
	for (uint32_t i = stack->known; i-- > stack->first;)
		stack->node = intern_node(stacks, batch->hashes.items[i], stack->node,
					  batch->sites.items[i], stack->end - i);
}

// The search starts at the leaves, so a stack costs what is new in it.
void stacks_intern(struct stacks *stacks, struct stack_batch *batch)
{
	for (uint32_t first = 0; first < batch->stacks.count; first += STACKS_AT_ONCE) {
		uint32_t end = (uint32_t)MIN(first + STACKS_AT_ONCE, batch->stacks.count);

		for (uint32_t id = first; id < end; id++)
			vec_push(&batch->searching, id);
		while (batch->searching.count)
			search_one_level(stacks, batch);
		for (uint32_t id = first; id < end; id++)
			add_new_nodes(stacks, batch, &batch->stacks.items[id]);
	}
}

// Two passes by id, whose cache misses overlap; those of a walk would wait for each other.
const uint32_t *stacks_preorder(struct stacks *stacks)
{
	size_t count = stacks->nodes.count;

	if (stacks->preorder.count == count)
		return stacks->preorder.items;
	vec_reserve(&stacks->preorder, count - stacks->preorder.count);
	stacks->preorder.count = count;
	uint32_t *places = stacks->preorder.items;
	g_autofree uint32_t *descendants = g_new0(uint32_t, count);

	for (size_t id = count - 1; id != STACK_ROOT; id--) {
		uint32_t *of_parent = &descendants[stacks_at(stacks, id)->parent];

		places[id] = *of_parent + 1; // From its parent's.
		*of_parent += descendants[id] + 1;
	}
	places[STACK_ROOT] = 0;
	for (size_t id = 1; id < count; id++)
		places[id] += places[stacks_at(stacks, id)->parent];
	return places;
}
