// Copies the part of the profile's tree that some entries use, as a view shows it: a node for each
// frame. It costs the nodes of that part, however many stacks share
// them. Tables, call trees, flame graphs and comparisons all start from such a copy.
#pragma once

#include "profile/stacks.h"
#include "query/call_tree.h"

struct subtree {
	// Under the root is a node for each group, and under those the labels are frames. Siblings
	// may have the same label.
	tree_link_list nodes;
	VEC(struct subtree_leaf { uint32_t node, entry; }) counted;

	const struct view *view;
	uint32_t group; // The latest group's node.
	bool is_cut;	// The latest stack was.
	// That stack from the root down. Its start stands for the profile's root.
	VEC(struct copied_node { uint32_t original, copy; }) way;
	// For stacks whose shown part does not reach the profile's root.
	SET(struct unrooted_node {
		struct tree_link link;
		uint32_t id;
	}) unrooted;
	struct frame_list frames;
};

struct subtree subtree_start(const struct view *view);
// Leaves only the root.
void subtree_empty(struct subtree *subtree);
void subtree_clear(struct subtree *subtree);

struct subtree_item {
	uint32_t entry, group;
	uint32_t key; // Private.
};

typedef VEC(struct subtree_item) subtree_items;

// Puts them in the order of their groups and then of the tree, which lets them share their nodes.
void subtree_sort(const struct view *view, subtree_items *items);

void subtree_begin_group(struct subtree *subtree, uint32_t label);
// Adds one of the items to the latest group, and returns the node of its leaf.
uint32_t subtree_add(struct subtree *subtree, const subtree_items *items,
		     const struct subtree_item *item, bool counts);
// Makes `tree`, whose memory it reuses, the same nodes with the amounts of the entries that count.
void subtree_sum(const struct subtree *subtree, struct call_tree *tree);

static inline uint32_t subtree_append(struct subtree *subtree, uint32_t parent, uint32_t label)
{
	vec_push(&subtree->nodes, (struct tree_link){ parent, label });
	return (uint32_t)subtree->nodes.count - 1;
}
