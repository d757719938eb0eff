// The call trees under a table's rows. All are read off one tree of the table's stacks, so a row
// costs what its tree shows, however many samples share a path.
#pragma once

#include "query/call_tree.h"

// Where the first `count` rows stand in the stacks.
struct row_members {
	// Under the root is a node for each value of the entry keys, and under those are frames.
	struct call_tree stacks;
	size_t deepest; // With children.
	struct member_list {
		struct member {
			uint32_t node;
			bool is_outermost;	 // No caller of it belongs to the row.
			struct amount innermost; // The stacks in which no callee of it does.
		} * items;
		size_t count, capacity;
	} * rows;
	size_t count;
};

struct row_members table_members(const struct table *table, size_t row_count);
void row_members_clear(struct row_members *members);

struct row_tree_options {
	// Callees go from the row's frame towards the leaves, and without children from the root to
	// the row. Callers go from the row's frame towards the roots.
	enum tree_direction {
		TREE_CALLEES,
		TREE_CALLERS
	} direction;
	bool by_address; // Labels are frames instead of functions.
	uint64_t least_period;
	size_t most_levels; // With children; 0 for all.
};

// The linked tree of one row. `members` must cover it.
struct call_tree call_tree_of_row(const struct table *table, const struct row_members *members,
				  size_t row, const struct row_tree_options *options);
