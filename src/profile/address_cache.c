#include "profile/address_cache.h"

#include "binary/binaries.h"
#include "binary/binary.h"
#include "binary/code.h"
#include "binary/runtime_frames.h"
#include "unwind/unwind.h"

// A program's code, constants, relocated data, data and zeroed data follow each other.
#define MOST_SEGMENTS 6
#define FEWEST_BITS 12
#define MOST_BITS 18

// Variables lie past their program's code, often in anonymous memory or in a mapping that was not
// recorded, so the code's load address is what places them.
static void place_data(const struct space *space, uint64_t address, struct site_key *key)
{
	const struct mapping *mapping = space_find_below(space, address);
	struct code_name variable;
	uint64_t linked_at;

	for (int i = 0; mapping && mapping->start && !mapping->executable && i < MOST_SEGMENTS; i++)
		mapping = space_find_below(space, mapping->start - 1);
	if (mapping && binary_kind(mapping->binary) == BINARY_ELF &&
	    binary_address_of(mapping->binary, mapping_offset(mapping, mapping->start),
			      &linked_at) &&
	    binary_lookup_data(mapping->binary, address - mapping->start + linked_at, &variable)) {
		key->binary = mapping->binary;
		key->offset = address - mapping->start + linked_at;
	} else if ((mapping = space_find(space, address))) {
		key->binary = mapping->binary;
	}
}

struct site_key site_key_at(const struct address_context *where, uint64_t address,
			    enum site_kind kind)
{
	struct site_key key = { .offset = address, .kind = kind, .in_kernel = where->in_kernel };

	if (kind == SITE_DATA) {
		place_data(where->space, address, &key);
		return key;
	}
	bool is_return = kind == SITE_RETURN;
	const struct mapping *mapping = space_find(where->space, address - is_return);

	if (is_return && address == UNWIND_GAP)
		return (struct site_key){ .kind = SITE_TRUNCATED };
	if (!where->in_kernel && is_runtime_address(address)) {
		key.binary = binaries_of_runtime(where->binaries, address);
		return key;
	}
	if (!mapping)
		return key;
	struct binary *announced = binary_announced_instead(mapping->binary, mapping->pid,
							    address - is_return, where->time);

	key.binary = announced ?: mapping->binary;
	key.offset = announced ? address : mapping_offset(mapping, address);
	if (announced || mapping->is_jit)
		key.moment = binary_moment(key.binary, key.offset - is_return, where->time);
	return key;
}

uint32_t address_cache_intern(struct address_cache *cache, const struct site_key *key)
{
	pthread_mutex_lock(cache->sites_lock);
	uint32_t site = set_intern(&cache->stacks->sites, key);

	pthread_mutex_unlock(cache->sites_lock);
	return site;
}

static void start_afresh(struct address_cache *cache, unsigned int bits)
{
	cache->bits = bits;
	cache->slots = large_realloc(NULL, (size_t)1 << bits, sizeof(*cache->slots));
	memset(cache->slots, 0, sizeof(*cache->slots) << bits);
}

static void make_room(struct address_cache *cache)
{
	g_autofree struct located *old = cache->slots;
	size_t size = (size_t)1 << cache->bits;

	if (cache->bits == MOST_BITS) {
		start_afresh(cache, MOST_BITS);
		cache->used = 0;
		return;
	}
	start_afresh(cache, cache->bits + 2);
	for (const struct located *slot = old; slot < old + size; slot++) {
		if (slot->tag)
			*address_cache_probe(cache->slots, cache->bits, slot->address, slot->tag) =
				*slot;
	}
}

uint32_t address_cache_miss(struct address_cache *cache, const struct address_context *where,
			    uint64_t address, enum site_kind kind, struct located *slot)
{
	struct site_key key = site_key_at(where, address, kind);
	// The batch will be decoded again, and must leave no wrong site behind.
	if (binaries_asked_early(where->binaries))
		return cache->stacks->truncated_site;
	uint32_t site = address_cache_intern(cache, &key);

	if (key.binary && binary_kind(key.binary) == BINARY_JIT && binary_varies(key.binary))
		return site;
	*slot = (struct located){ address, address_cache_tag(where, kind), site };
	// Sparse, because each probe past the first is a mispredicted branch.
	if (++cache->used > ((size_t)1 << cache->bits) / 3)
		make_room(cache);
	return site;
}

void address_cache_forget(struct address_cache *cache)
{
	g_free(cache->slots);
	start_afresh(cache, FEWEST_BITS);
	cache->used = 0;
}
