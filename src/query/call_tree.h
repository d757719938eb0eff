// Paths merged into a tree. Labels mean what the caller wants; usually they are function ids.
#pragma once

#include "query/table.h"

#define TREE_ROOT 0 // Stands for all paths and has no label. As a link it means none.

struct tree_link {
	uint32_t parent, label;
};

typedef VEC(struct tree_link) tree_link_list;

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

// For nodes that were made in another way: works out each `total` from `self`, and links siblings
// in the order of their ids.
void call_tree_sum(struct call_tree *tree);

// Joins the siblings that have the same label, and so on downwards. The result has no amounts or
// links yet. It is numbered depth first, with `ranks` of the labels as its labels and siblings in
// their order. `ret_nodes` gets where each node went. The nodes' parents are overwritten.
struct call_tree call_tree_merge(tree_link_list *links, const uint32_t *ranks, size_t label_count,
				 uint32_t *ret_nodes);

// The next node in a depth-first walk of a linked tree, or TREE_ROOT at its end. It keeps `depth`,
// which is 0 at the root, up to date. Without `descend` it passes over the node's children.
static inline uint32_t tree_walk_next(const struct call_tree *tree, uint32_t node, bool descend,
				      uint32_t *depth)
{
	const struct tree_node *nodes = tree->nodes.items;

	if (descend && nodes[node].first_child != TREE_ROOT) {
		++*depth;
		return nodes[node].first_child;
	}
	for (; node != TREE_ROOT && nodes[node].next_sibling == TREE_ROOT; --*depth)
		node = nodes[node].parent;
	return nodes[node].next_sibling;
}
