// Run-time addresses to rules. Each is compiled once for its place in a binary, and a small cache
// in front of that saves the search for the mapping.
#pragma once

#include "base/index.h"
#include "tasks/space.h"
#include "unwind/calls.h"
#include "unwind/epilogue.h"

#define RULE_CACHE_BITS 13

enum rule_source {
	RULE_BY_TABLE,
	RULE_BY_EPILOGUE, // A second opinion, which leaves the tables aside.
	RULE_BY_PROLOGUE, // The table's, but counted from sp, for want of the frame pointer.
};

struct compiled_rule {
	struct rule_key {
		struct binary *binary;
		uint64_t offset;
		uint32_t interrupted, source;
	} key;
	struct rule rule;
};

struct cfi_cache {
	const struct abi *abi;
	struct rule_store store;
	struct epilogue_finder epilogues;
	struct calls calls;
	SET(struct compiled_rule) compiled;
	struct cached_rule {
		uint64_t pc, tag; // The tag is 0 in a free slot.
		struct rule rule;
	} cache[1 << RULE_CACHE_BITS];
};

struct cfi_cache *cfi_cache_create(const struct abi *abi);
void cfi_cache_destroy(struct cfi_cache *cfi_cache); // Accepts NULL.
// Between walks: a recording may run for days, so a book that has grown large starts afresh.
void cfi_cache_trim(struct cfi_cache *cfi_cache);

// A rule from the instructions. RULE_UNKNOWN if they give none.
struct rule cfi_cache_infer(struct cfi_cache *cfi_cache, const struct space *space, uint64_t pc,
			    bool interrupted, enum rule_source source);

bool cfi_cache_fill(struct cfi_cache *cfi_cache, const struct space *space, uint64_t pc,
		    bool interrupted, struct rule *ret);

// NULL if no code is mapped there. The rule lasts until the next call.
static inline const struct rule *cfi_cache_find(struct cfi_cache *cfi_cache,
						const struct space *space, uint64_t pc,
						bool interrupted)
{
	uint64_t tag = space->serial << 2 | (uint64_t)interrupted << 1 | 1;
	uint64_t mixed = (pc ^ tag << 24) * UINT64_C(0x9e3779b97f4a7c15);
	struct cached_rule *slot = &cfi_cache->cache[mixed >> (64 - RULE_CACHE_BITS)];

	if (G_UNLIKELY(slot->pc != pc || slot->tag != tag)) {
		struct rule rule;

		if (!cfi_cache_fill(cfi_cache, space, pc, interrupted, &rule))
			return NULL;
		*slot = (struct cached_rule){ pc, tag, rule };
	}
	return &slot->rule;
}
