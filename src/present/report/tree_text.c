#include "present/report/tree_text.h"

#include <math.h>

#include "present/summary.h"

#define MARGIN "            "
#define NARROWEST_LABEL 24
#define FEWEST_LEVELS 127 // All that perf shows.
#define LEVELS_OF_ALL_TREES (1 << 17)

struct tree_drawing {
	struct out *out;
	const struct columns *columns;
	const struct tree_format *format;
	const struct tree_node *nodes;
	GString *margin;
};

static double share_of(const struct tree_drawing *drawing, const struct tree_node *node,
		       struct amount amount)
{
	return percent_of(amount.period, drawing->format->style == TREE_FRACTAL ?
						 drawing->nodes[node->parent].total.period :
						 drawing->columns->whole.period);
}

static void write_value(struct tree_drawing *drawing, const struct tree_node *node,
			struct amount amount)
{
	if (drawing->format->value == TREE_PERCENT)
		out_percent(drawing->out, share_of(drawing, node, amount), 0,
			    drawing->columns->format->color);
	else
		out_decimal(drawing->out,
			    drawing->format->value == TREE_COUNT ? amount.samples : amount.period,
			    0);
}

static char *label_of(const struct tree_drawing *drawing, const struct tree_node *node,
		      size_t indent)
{
	int width = drawing->columns->format->width;

	return tree_label(drawing->columns->table->view->profile, node->label,
			  drawing->format->by_address,
			  width ? MAX(width - (int)indent, NARROWEST_LABEL) : 0);
}

static void write_label(struct tree_drawing *drawing, const struct tree_node *node, size_t indent)
{
	g_autofree char *label = label_of(drawing, node, indent);

	out_text(drawing->out, label);
	out_char(drawing->out, '\n');
}

static void write_margin(struct tree_drawing *drawing, const char *then)
{
	out_bytes(drawing->out, drawing->margin->str, drawing->margin->len);
	out_text(drawing->out, then);
}

// Siblings come heaviest first, so one that is too small ends them.
static const struct tree_node *shown(const struct tree_drawing *drawing, uint32_t id)
{
	const struct tree_node *node = &drawing->nodes[id];

	return id != TREE_ROOT && share_of(drawing, node, node->total) >=
					  drawing->format->percent_limit ?
		       node :
		       NULL;
}

static bool takes_all(const struct tree_drawing *drawing, const struct tree_node *node)
{
	return node->total.samples == drawing->nodes[node->parent].total.samples;
}

// Recurses only where the tree forks, which a stack of at most 8,192 addresses bounds.
// NOLINTNEXTLINE(misc-no-recursion)
static void draw_below(struct tree_drawing *drawing, const struct tree_node *node)
{
	const struct tree_node *child = shown(drawing, node->first_child);

	for (; child && takes_all(drawing, child); child = shown(drawing, child->first_child)) {
		write_margin(drawing, "");
		write_label(drawing, child, drawing->margin->len);
	}
	size_t indent = drawing->margin->len;

	while (child) {
		const struct tree_node *next = shown(drawing, child->next_sibling);

		write_margin(drawing, "|\n");
		write_margin(drawing, next ? "|--" : " --");
		write_value(drawing, child, child->total);
		out_text(drawing->out, "--");
		g_string_append(drawing->margin, next ? "|          " : "           ");
		write_label(drawing, child, drawing->margin->len);
		draw_below(drawing, child);
		g_string_truncate(drawing->margin, indent);
		child = next;
	}
}

static void draw_graph(struct tree_drawing *drawing)
{
	const struct tree_node *top = shown(drawing, drawing->nodes->first_child);

	if (!top)
		return;
	if (takes_all(drawing, top)) {
		write_margin(drawing, "|\n");
		write_margin(drawing, "---");
		g_string_append(drawing->margin, "   ");
		write_label(drawing, top, drawing->margin->len);
		draw_below(drawing, top);
	} else {
		draw_below(drawing, drawing->nodes);
	}
	out_char(drawing->out, '\n');
}

static int heaviest_first(const void *left, const void *right)
{
	const struct tree_node *a = *(const struct tree_node *const *)left;
	const struct tree_node *b = *(const struct tree_node *const *)right;

	return a->self.period != b->self.period ? COMPARE(b->self.period, a->self.period) :
						  COMPARE(a, b);
}

static void write_path(struct tree_drawing *drawing, const struct tree_node *end)
{
	bool folded = drawing->format->style == TREE_FOLDED;
	VEC(const struct tree_node *) path = { 0 };

	for (const struct tree_node *node = end; node != drawing->nodes;
	     node = &drawing->nodes[node->parent])
		vec_push(&path, node);
	out_text(drawing->out, folded ? "" : MARGIN);
	write_value(drawing, end, end->self);
	for (size_t i = path.count; i--;) {
		g_autofree char *label = label_of(drawing, path.items[i], strlen(MARGIN "    "));

		if (folded)
			out_char(drawing->out, i + 1 == path.count ? ' ' : ';');
		else
			out_text(drawing->out, "\n" MARGIN "    ");
		out_text(drawing->out, folded ? g_strdelimit(label, ";", ':') : label);
	}
	out_text(drawing->out, folded ? "\n" : "\n\n");
	vec_free(&path);
}

static void draw_paths(struct tree_drawing *drawing, size_t node_count)
{
	size_t most = drawing->format->most_paths;
	VEC(const struct tree_node *) ends = { 0 };

	for (const struct tree_node *node = drawing->nodes + 1; node < drawing->nodes + node_count;
	     node++) {
		if (node->self.samples &&
		    share_of(drawing, node, node->self) >= drawing->format->percent_limit)
			vec_push(&ends, node);
	}
	vec_sort(&ends, heaviest_first);
	for (size_t i = 0; i < ends.count && (!most || i < most); i++)
		write_path(drawing, ends.items[i]);
	vec_free(&ends);
}

static uint64_t least_period(const struct columns *columns)
{
	const struct tree_format *format = &columns->format->tree;

	return format->style == TREE_FRACTAL ?
		       0 :
		       (uint64_t)floor((double)columns->whole.period *
				       MIN(format->percent_limit, 99.0) / 100);
}

bool row_has_tree(const struct columns *columns, const struct row *row)
{
	const struct table *table = columns->table;

	return columns->format->tree.style != TREE_NONE &&
	       table->view->profile->events[table->options.event].has_callers &&
	       row->children.period >= least_period(columns);
}

// With children each frame of a stack has a row, so whole trees would grow with the depth squared.
size_t tree_most_levels(const struct row_members *members)
{
	return MAX(FEWEST_LEVELS, LEVELS_OF_ALL_TREES / members->count);
}

void tree_text(struct out *out, const struct columns *columns, const struct row_members *members,
	       size_t row)
{
	const struct tree_format *format = &columns->format->tree;
	AUTO(call_tree_clear)
	struct call_tree tree = call_tree_of_row(
		columns->table, members, row,
		&(struct row_tree_options){ format->direction, format->by_address,
					    least_period(columns), tree_most_levels(members) });
	g_autoptr(GString) margin = g_string_new(MARGIN);
	struct tree_drawing drawing = { out, columns, format, tree.nodes.items, margin };

	if (format->style == TREE_GRAPH || format->style == TREE_FRACTAL)
		draw_graph(&drawing);
	else
		draw_paths(&drawing, tree.nodes.count);
}
