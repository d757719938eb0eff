#include "profile/locator.h"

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

struct site_key site_key_at(const struct whereabouts *where, uint64_t address, enum site_kind kind)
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

uint32_t locator_intern(struct locator *locator, const struct site_key *key)
{
	pthread_mutex_lock(locator->sites_lock);
	uint32_t site = set_intern(&locator->stacks->sites, key);

	pthread_mutex_unlock(locator->sites_lock);
	return site;
}

static void start_afresh(struct locator *locator, unsigned int bits)
{
	locator->bits = bits;
	locator->slots = large_realloc(NULL, (size_t)1 << bits, sizeof(*locator->slots));
	memset(locator->slots, 0, sizeof(*locator->slots) << bits);
}

static void make_room(struct locator *locator)
{
	g_autofree struct located *old = locator->slots;
	size_t size = (size_t)1 << locator->bits;

	if (locator->bits == MOST_BITS) {
		start_afresh(locator, MOST_BITS);
		locator->used = 0;
		return;
	}
	start_afresh(locator, locator->bits + 2);
	for (const struct located *slot = old; slot < old + size; slot++) {
		if (slot->tag)
			*locator_probe(locator->slots, locator->bits, slot->address, slot->tag) =
				*slot;
	}
}

uint32_t locator_miss(struct locator *locator, const struct whereabouts *where, uint64_t address,
		      enum site_kind kind, struct located *slot)
{
	struct site_key key = site_key_at(where, address, kind);
	uint32_t site = locator_intern(locator, &key);

	if (key.binary && binary_kind(key.binary) == BINARY_JIT && binary_varies(key.binary))
		return site;
	*slot = (struct located){ address, locator_tag(where, kind), site };
	// Sparse, because each probe past the first is a mispredicted branch.
	if (++locator->used > ((size_t)1 << locator->bits) / 3)
		make_room(locator);
	return site;
}

void locator_forget(struct locator *locator)
{
	g_free(locator->slots);
	start_afresh(locator, FEWEST_BITS);
	locator->used = 0;
}
