// An address space at one moment. Adding a mapping makes a new space that shares most of the old
// one, so keeping every moment of every process costs a few nodes per record, and a fork nothing.
#pragma once

#include "base/macros.h"

struct binary;

// A counted copy of the record that made a mapping.
struct mapping_record {
	uint64_t sequence;
	uint64_t words[];
};

struct mapping {
	uint64_t start, end;
	uint64_t to_offset; // Added to an address, gives the binary's offset.
	struct binary *binary;
	struct mapping_record *record; // Or NULL; see tasks_keep_records().
	uint32_t pid;		       // That mapped it.
	bool executable;
	bool is_jit; // Its offsets may need binary_moment().
};

struct space {
	uint64_t serial; // Spaces with the same serial have the same mappings; 0 is the empty one.
	struct space_node *root;
	struct space_node *beneath; // Shows where root has nothing.
};

static inline uint64_t mapping_offset(const struct mapping *mapping, uint64_t address)
{
	return address + mapping->to_offset;
}

// NULL if nothing is mapped there. Safe on any thread.
const struct mapping *space_find(const struct space *space, uint64_t address);
// The last mapping that starts at or below the address, or NULL.
const struct mapping *space_find_below(const struct space *space, uint64_t address);

// Each of these results is a reference of its own, for space_release().
struct space space_share(const struct space *space);
// The mapping replaces what it overlaps. One without a binary or a record only unmaps.
struct space space_with(const struct space *space, const struct mapping *mapping, uint64_t serial);
// The top's mappings over the bottom's. What lay beneath either is left out.
struct space space_over(const struct space *top, const struct space *bottom, uint64_t serial);
void space_release(struct space *space);

// Calls `visit` for each mapping, those beneath too.
void space_visit(const struct space *space,
		 void (*visit)(const struct mapping *mapping, void *context), void *context);
