// Run-time addresses to sites, for one decoding thread. A cache keeps it off the shared table.
#pragma once

#include <pthread.h>

#include "profile/stacks.h"
#include "tasks/space.h"

struct address_cache {
	struct stacks *stacks;
	pthread_mutex_t *sites_lock;
	size_t used;
	unsigned int bits; // It starts small, to stay in the CPU's cache.
	struct located {
		uint64_t address;
		uint32_t tag; // 0 in a free slot.
		uint32_t site;
	} * slots;
};

// Where and when to look an address up.
struct address_context {
	const struct space *space;
	bool in_kernel;
	uint64_t time;
	struct binaries *binaries;
};

struct site_key site_key_at(const struct address_context *where, uint64_t address,
			    enum site_kind kind);

uint32_t address_cache_intern(struct address_cache *cache, const struct site_key *key);
uint32_t address_cache_miss(struct address_cache *cache, const struct address_context *where,
			    uint64_t address, enum site_kind kind, struct located *slot);
// Empties the cache; a zeroed address cache needs this first.
void address_cache_forget(struct address_cache *cache);

static inline uint32_t address_cache_tag(const struct address_context *where, enum site_kind kind)
{
	return (uint32_t)where->space->serial << 3 | (uint32_t)where->in_kernel << 2 | (kind + 1);
}

// The slot that holds the address, or the free one that would.
static inline struct located *address_cache_probe(struct located *slots, unsigned int bits,
						  uint64_t address, uint32_t tag)
{
	uint64_t mixed = (address ^ (uint64_t)tag << 24) * UINT64_C(0x9e3779b97f4a7c15);

	for (size_t at = mixed >> (64 - bits);; at = (at + 1) & (((size_t)1 << bits) - 1)) {
		if (G_LIKELY(slots[at].address == address && slots[at].tag == tag) ||
		    !slots[at].tag)
			return &slots[at];
	}
}

// `kind` is exact, return or data.
static inline uint32_t locate(struct address_cache *cache, const struct address_context *where,
			      uint64_t address, enum site_kind kind)
{
	struct located *slot = address_cache_probe(cache->slots, cache->bits, address,
						   address_cache_tag(where, kind));

	return G_LIKELY(slot->tag) ? slot->site :
				     address_cache_miss(cache, where, address, kind, slot);
}

// The same for a run of return addresses, which is where a report spends its time.
static inline void locate_returns(struct address_cache *cache, const struct address_context *where,
				  const uint64_t *addresses, size_t count, uint32_t *restrict sites)
{
	uint32_t tag = address_cache_tag(where, SITE_RETURN);

	for (size_t i = 0; i < count; i++) {
		struct located *slot =
			address_cache_probe(cache->slots, cache->bits, addresses[i], tag);

		sites[i] = G_LIKELY(slot->tag) ? slot->site :
						 address_cache_miss(cache, where, addresses[i],
								    SITE_RETURN, slot);
	}
}
