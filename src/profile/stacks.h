// Distinct places in code, and the one tree of all stacks. Site ids depend on which thread came
// first, so no output may depend on them.
#pragma once

#include "base/index.h"
#include "sample/context.h"

#define NO_SITE UINT32_MAX
#define STACK_ROOT 0 // The empty stack.

enum site_kind {
	SITE_EXACT,
	SITE_RETURN,
	SITE_DATA,
	SITE_SKID,
	SITE_TRUNCATED,
	SITE_KERNEL_TIME,
	SITE_UNSEEN,
};

struct site_key {
	struct binary *binary; // NULL outside every mapping.
	uint64_t offset;       // For data, a link-time address.
	uint64_t moment;
	uint32_t kind;
	uint32_t in_kernel;
};

struct site {
	struct site_key key;
	struct kernel_frame kernel_frame;
};

// Apart from the sites so that expanding a stack touches little memory.
struct frame_range {
	uint32_t first, count;
};

struct entry_key {
	uint32_t origin, stack;
};

// A stack is the node of its leaf. A parent comes before its children.
struct stack_node {
	uint64_t hash; // Of the whole stack.
	uint32_t parent, site, depth;
	uint32_t first_entry; // Or INDEX_ABSENT. Most have no other, which spares a second lookup.
};

struct stacks {
	SET(struct site) sites;
	VEC(struct frame_range) site_frames; // For the sites that have been named.
	uint32_t truncated_site;

	VEC(struct stack_node) nodes;
	struct index index;
	VEC(uint32_t) preorder; // See stacks_preorder().
	SET(struct later_entry {
		struct entry_key key;
		uint32_t id_plus_one;
	}) later_entries;
};

typedef VEC(uint32_t) node_list;

// Stacks on their way into the tree. A zeroed one is empty.
struct stack_batch {
	VEC(uint32_t) sites;  // Each stack's, leaf first.
	VEC(uint64_t) hashes; // Of the stack that ends at each site.
	VEC(struct batched_stack {
		uint32_t first, known, end; // The sites from `known` on are those of `node`.
		uint32_t node;
	}) stacks;
	node_list searching;
};

// Takes the sites that were pushed since the last call as a stack, and returns its index.
uint32_t stack_batch_close(struct stack_batch *batch);
void stack_batch_clear(struct stack_batch *batch);

struct stacks *stacks_create(void);
void stacks_destroy(struct stacks *stacks);

uint32_t stacks_child(struct stacks *stacks, uint32_t parent, uint32_t site);
// Sets the `node` of each.
void stacks_intern(struct stacks *stacks, struct stack_batch *batch);
// Each node's place in a walk from the root. It is worked out again once nodes have been added.
const uint32_t *stacks_preorder(struct stacks *stacks);

static inline const struct stack_node *stacks_at(const struct stacks *stacks, uint32_t node)
{
	return &stacks->nodes.items[node];
}

// For mapping the tree to another, with one visit to each node. Lists the stack's nodes, leaf
// first, up to one for which `mapped` is not 0. Returns that value, or 0 at the root.
static inline uint32_t stacks_list_unmapped(const struct stacks *stacks, uint32_t node,
					    const uint32_t *mapped, node_list *ret)
{
	for (ret->count = 0; node != STACK_ROOT && !mapped[node];
	     node = stacks_at(stacks, node)->parent)
		vec_push(ret, node);
	return mapped[node];
}

// The frame of the function that holds the site's code.
static inline uint32_t stacks_outer_frame(const struct stacks *stacks, uint32_t site)
{
	struct frame_range range = stacks->site_frames.items[site];

	return range.first + range.count - 1;
}
