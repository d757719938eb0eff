#include "binary/dwarf/scopes.h"

#include <dwarf.h>

// Entries can share one long list of ranges, so the ranges of a unit are limited as a whole.
enum {
	MAX_NESTING = 512,
	MAX_OVERLAP = 1024,
	MAX_RANGES = 1 << 22
};

void add_entry_ranges(struct range_index *index, Dwarf_Die *entry, uint64_t base, uint64_t value)
{
	Dwarf_Addr list_base = 0, start = 0, end = 0;
	bool listed = base && dwarf_hasattr(entry, DW_AT_ranges);

	for (ptrdiff_t at = 0; index->count < MAX_RANGES &&
			       (at = dwarf_ranges(entry, at, &list_base, &start, &end)) > 0;) {
		// libdw has not seen the skeleton, which holds the base of a split unit's lists.
		uint64_t missing = listed && !list_base ? base : 0;

		// Linkers leave the code that they dropped at address 0 or 1.
		if (start + missing > 1)
			range_index_add(index, (struct range){ start + missing, end + missing,
							       .value = value });
	}
}

struct entry_walk {
	struct scopes *scopes;
	uint64_t base;
	const void *furthest; // Sibling links that lead backwards would repeat entries for ever.
};

static bool may_hold_code(int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return true;
	default:
		return false;
	}
}

// `inner` describes a call that is inlined at this level.
static void walk_children(struct entry_walk *walk, Dwarf_Die *parent, struct scope inner,
			  int nesting)
{
	struct scopes *scopes = walk->scopes;
	Dwarf_Die entry;

	if (nesting > MAX_NESTING || dwarf_child(parent, &entry) != 0)
		return;
	do {
		int tag = dwarf_tag(&entry);
		struct scope below = inner;
		size_t ranges_before = scopes->index.count;

		if (entry.addr <= walk->furthest)
			return;
		walk->furthest = entry.addr;
		if (!may_hold_code(tag) ||
		    (tag == DW_TAG_subprogram && dwarf_hasattr(&entry, DW_AT_declaration)))
			continue;
		if (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && inner.depth))
			add_entry_ranges(&scopes->index, &entry, walk->base, scopes->all.count);
		if (tag == DW_TAG_subprogram)
			below = (struct scope){ 0 };
		if (scopes->index.count > ranges_before) {
			below.entry = entry;
			vec_push(&scopes->all, below);
			below.caller = (uint32_t)scopes->all.count - 1;
			below.depth++;
		}
		walk_children(walk, &entry, below, nesting + 1);
	} while (dwarf_siblingof(&entry, &entry) == 0);
}

void scopes_read(struct scopes *scopes, Dwarf_Die *unit, uint64_t base)
{
	walk_children(&(struct entry_walk){ scopes, base }, unit, (struct scope){ 0 }, 0);
	range_index_finish(&scopes->index);
}

void scopes_clear(struct scopes *scopes)
{
	vec_free(&scopes->all);
	range_index_clear(&scopes->index);
}

struct scope *scopes_find(const struct scopes *scopes, uint64_t address)
{
	struct scope *deepest = NULL;
	const struct range *range = NULL;

	for (int i = 0;
	     i < MAX_OVERLAP && (range = range_index_find(&scopes->index, address, range)); i++) {
		struct scope *scope = &scopes->all.items[range->value];

		if (!deepest || scope->depth > deepest->depth)
			deepest = scope;
	}
	return deepest;
}
