// Flame graphs as one SVG image, with zoom and search where a browser shows it.
#pragma once

#include "base/out.h"
#include "query/call_tree.h"

// How one node is drawn. Both texts are clean; the writer adds the quoting.
struct flame_look {
	const char *name;
	GString *caption;     // Empty at first. It stands before the name in the frame.
	GString *detail;      // Empty at first. The tooltip is "NAME (DETAIL)".
	enum context context; // The colour of a plain graph; CONTEXT_COUNT is neutral.
	double change;	      // That of a differential one: -1 is deep blue, 0 grey, 1 deep red.
};

struct flame_graph {
	const char *heading;
	// Linked, with siblings in the order to draw them. A node's width is its total period.
	const struct call_tree *tree;
	// Called for each node that is wide enough to draw, TREE_ROOT too.
	void (*describe)(const void *context, uint32_t node, struct flame_look *ret);
	const void *context;
	// By label. The search reads all of the tree, drawn or not.
	const char *const *names;
	size_t name_count;
};

struct flame_image {
	const char *title;
	const struct flame_graph *graphs; // One below the other.
	size_t graph_count;
	const char *const
		*notes; // Paragraphs at the foot, such as the quality line; NULL ends them.
	bool differential;
};

void flame_svg_write(struct out *out, const struct flame_image *image);
