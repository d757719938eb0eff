// Run-time addresses to sites, for one decoding thread. A cache keeps it off the shared table.
#pragma once

#include <pthread.h>

#include "profile/stacks.h"
#include "tasks/space.h"

struct locator {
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
struct whereabouts {
	const struct space *space;
	bool in_kernel;
	uint64_t time;
	struct binaries *binaries;
};

struct site_key site_key_at(const struct whereabouts *where, uint64_t address, enum site_kind kind);

uint32_t locator_intern(struct locator *locator, const struct site_key *key);
uint32_t locator_miss(struct locator *locator, const struct whereabouts *where, uint64_t address,
		      enum site_kind kind, struct located *slot);
// Empties the cache; a zeroed locator needs this first.
void locator_forget(struct locator *locator);

static inline uint32_t locator_tag(const struct whereabouts *where, enum site_kind kind)
{
	return (uint32_t)where->space->serial << 3 | (uint32_t)where->in_kernel << 2 | (kind + 1);
}

// The slot that holds the address, or the free one that would.
static inline struct located *locator_probe(struct located *slots, unsigned int bits,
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
static inline uint32_t locate(struct locator *locator, const struct whereabouts *where,
			      uint64_t address, enum site_kind kind)
{
	struct located *slot =
		locator_probe(locator->slots, locator->bits, address, locator_tag(where, kind));

	return G_LIKELY(slot->tag) ? slot->site : locator_miss(locator, where, address, kind, slot);
}

// The same for a run of return addresses, which is where a report spends its time.
static inline void locate_returns(struct locator *locator, const struct whereabouts *where,
				  const uint64_t *addresses, size_t count, uint32_t *restrict sites)
{
	uint32_t tag = locator_tag(where, SITE_RETURN);

	for (size_t i = 0; i < count; i++) {
		struct located *slot =
			locator_probe(locator->slots, locator->bits, addresses[i], tag);

		sites[i] = G_LIKELY(slot->tag) ?
				   slot->site :
				   locator_miss(locator, where, addresses[i], SITE_RETURN, slot);
	}
}
