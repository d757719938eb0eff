// Interning: a hash index over items that the caller keeps in an array of its own, numbered from 0
// in the order of their arrival. A zeroed index is empty. Everything is inlined, so that a lookup
// with a constant comparison function costs no call.
#pragma once

// Read with memcpy: the default on arm64 breaks strict aliasing, and may hash stale bytes.
#define XXH_FORCE_MEMORY_ACCESS 0
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/vec.h"

#define INDEX_ABSENT UINT32_MAX

struct index_slot {
	uint32_t hash;
	uint32_t id_plus_one;
};

struct index {
	struct index_slot *slots;
	uint32_t mask, count;
};

typedef bool index_matches(const void *key, uint32_t id);

static inline uint32_t index_hash(const void *bytes, size_t size)
{
	return (uint32_t)XXH3_64bits(bytes, size);
}

void index_grow(struct index *index);
void index_expect(struct index *index, uint32_t count); // Spares it growing to that many.
void index_free(struct index *index);			// Leaves it empty and usable.

ALWAYS_INLINE static inline struct index_slot *index_probe(const struct index *index, uint32_t hash,
							   index_matches *matches, const void *key)
{
	for (uint32_t at = hash;; at++) {
		struct index_slot *slot = &index->slots[at & index->mask];

		if (!slot->id_plus_one ||
		    (slot->hash == hash && matches(key, slot->id_plus_one - 1)))
			return slot;
	}
}

// The id of the item that matches key, or INDEX_ABSENT.
ALWAYS_INLINE static inline uint32_t index_find(const struct index *index, uint32_t hash,
						index_matches *matches, const void *key)
{
	return index->slots ? index_probe(index, hash, matches, key)->id_plus_one - 1 :
			      INDEX_ABSENT;
}

// As index_find(), but an absent key takes the next id, and the caller must append its item.
ALWAYS_INLINE static inline uint32_t index_intern(struct index *index, uint32_t hash,
						  index_matches *matches, const void *key)
{
	if (G_UNLIKELY(index->count >= index->mask - index->mask / 4))
		index_grow(index);
	struct index_slot *slot = index_probe(index, hash, matches, key);

	if (!slot->id_plus_one)
		*slot = (struct index_slot){ hash, ++index->count };
	return slot->id_plus_one - 1;
}

ALWAYS_INLINE static inline void index_prefetch(const struct index *index, uint32_t hash)
{
	if (index->slots)
		__builtin_prefetch(&index->slots[hash & index->mask]);
}

// The id that a lookup would most likely end at, or else 0; to prefetch its item. It has no branch
// to mispredict. The index must not be empty.
static inline uint32_t index_guess(const struct index *index, uint32_t hash)
{
	const struct index_slot *slot = &index->slots[hash & index->mask];

	return (slot->id_plus_one - !!slot->id_plus_one) & -(uint32_t)(slot->hash == hash);
}

// A VEC whose items are distinct in their leading bytes, the key, which must hold no padding.
#define SET(...)                        \
	struct {                        \
		__VA_ARGS__ *items;     \
		size_t count, capacity; \
		struct index index;     \
	}

struct set_key {
	const void *items, *bytes;
	size_t item_size, size;
};

ALWAYS_INLINE static inline bool set_key_matches(const void *key, uint32_t id)
{
	const struct set_key *wanted = key;

	return !memcmp((const char *)wanted->items + id * wanted->item_size, wanted->bytes,
		       wanted->size);
}

#define set_key_of(set, key) \
	(&(struct set_key){ (set)->items, (key), vec_item_size(set), sizeof(__typeof__(*(key))) })

// The id of the item that starts with *key, or INDEX_ABSENT.
#define set_find(set, key)                                                                        \
	index_find(&(set)->index, index_hash((key), sizeof(__typeof__(*(key)))), set_key_matches, \
		   set_key_of(set, key))

// The id of the item that starts with *key. A new item is zeroed after its key.
#define set_intern(set, key)                                                             \
	({                                                                               \
		const size_t key_size_ = sizeof(__typeof__(*(key)));                     \
		uint32_t id_ = index_intern(&(set)->index, index_hash((key), key_size_), \
					    set_key_matches, set_key_of(set, key));      \
		if (id_ == (set)->count) {                                               \
			vec_reserve(set, 1);                                             \
			memset(&(set)->items[id_], 0, vec_item_size(set));               \
			memcpy(&(set)->items[id_], (key), key_size_);                    \
			(set)->count++;                                                  \
		}                                                                        \
		id_;                                                                     \
	})

#define set_free(set)                      \
	do {                               \
		vec_free(set);             \
		index_free(&(set)->index); \
	} while (0)
