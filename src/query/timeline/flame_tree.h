// A view's stacks merged from the root down, under the command or the interrupt that ran them.
#pragma once

#include "query/call_tree.h"

#define NO_FUNCTION UINT32_MAX

struct flame_label {
	const char *name;
	uint32_t function; // NO_FUNCTION for a command or an interrupt's entity.
	uint32_t context;  // CONTEXT_COUNT for a command, which runs in several.
};

struct flame_options {
	const bool *events; // Which to take, by event.
	bool by_name;	    // Only names tell frames apart, and labels hold nothing else.
};

struct flame_tree {
	struct call_tree tree;		// Linked and numbered depth first, with siblings by name.
	VEC(struct flame_label) labels; // By name.
	uint32_t *leaves;    // The node of each entry; TREE_ROOT for one that was not taken.
	GStringChunk *names; // Those of labels that the profile does not hold.
};

struct flame_tree flame_tree_build(const struct view *view, const struct flame_options *options);
struct flame_tree flame_tree_of_event(const struct view *view, uint32_t event);
void flame_tree_clear(struct flame_tree *flames);

// The node with the most period of its own; TREE_ROOT if none has any.
uint32_t flame_tree_hottest(const struct flame_tree *flames);

static inline const struct flame_label *flame_label_of(const struct flame_tree *flames,
						       uint32_t node)
{
	return &flames->labels.items[flames->tree.nodes.items[node].label];
}
