// Distinct places in code, and distinct stacks of them. Site ids depend on which thread came first,
// so they never leave profile/ and the view.
#pragma once

#include "base/index.h"
#include "sample/context.h"

#define NO_SITE UINT32_MAX

enum site_kind {
	SITE_EXACT,
	SITE_RETURN,
	SITE_DATA,
	SITE_SKID,
	SITE_TRUNCATED,
	SITE_KERNEL_TIME,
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

struct stacks {
	SET(struct site) sites;
	VEC(struct frame_range) site_frames; // For the sites that have been named.
	uint32_t truncated_site;

	VEC(uint32_t) words; // Each stack's sites, leaf first.
	VEC(struct stack_head {
		size_t start;
		uint32_t count;
		uint32_t first_entry; // Most stacks have no other, which spares a second lookup.
	}) heads;
	struct index index;
	SET(struct later_entry {
		struct entry_key key;
		uint32_t id_plus_one;
	}) later_entries;
};

struct stack {
	const uint32_t *sites;
	size_t count;
};

struct stacks *stacks_create(void);
void stacks_destroy(struct stacks *stacks);
// A new one has INDEX_ABSENT for its first entry.
uint32_t stacks_intern(struct stacks *stacks, struct stack stack, uint32_t hash);

static inline uint32_t stack_hash(struct stack stack)
{
	return index_hash(stack.sites, stack.count * sizeof(uint32_t));
}

static inline struct stack stacks_at(const struct stacks *stacks, uint32_t id)
{
	const struct stack_head *head = &stacks->heads.items[id];

	return (struct stack){ stacks->words.items + head->start, head->count };
}

// The frame of the function that holds the site's code.
static inline uint32_t stacks_outer_frame(const struct stacks *stacks, uint32_t site)
{
	struct frame_range range = stacks->site_frames.items[site];

	return range.first + range.count - 1;
}
