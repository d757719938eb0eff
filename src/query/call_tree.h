// Paths merged into a tree. Labels mean what the caller wants; usually they are function ids.
#pragma once

#include "query/table.h"

#define TREE_ROOT 0 // Stands for all paths and has no label. As a link it means none.

struct tree_node {
	uint32_t parent, label;
	uint32_t first_child, next_sibling; // Heaviest first, after call_tree_link().
	struct amount total, self;
};

// A zeroed one is empty. Parents come before their children.
struct call_tree {
	SET(struct tree_node) nodes;
};

// Adds a path, from the root down, and returns its last node.
uint32_t call_tree_add(struct call_tree *tree, const uint32_t *labels, size_t count,
		       struct amount amount);
// Links the nodes of at least this period, once all paths are in. There is a root afterwards.
void call_tree_link(struct call_tree *tree, uint64_t least_period);
void call_tree_clear(struct call_tree *tree);

// The child of `parent` with this label, which gains the amount.
uint32_t call_tree_descend(struct call_tree *tree, uint32_t parent, uint32_t label,
			   struct amount amount);
