#include "query/compare/paths.h"

static uint32_t label_of(struct paths *paths, const char *name)
{
	void *label;

	if (!paths->labels)
		paths->labels = g_hash_table_new(g_str_hash, g_str_equal);
	if (g_hash_table_lookup_extended(paths->labels, name, NULL, &label))
		return GPOINTER_TO_UINT(label);
	vec_push(&paths->names, g_strdup(name));
	g_hash_table_insert(paths->labels, *vec_last(&paths->names),
			    GSIZE_TO_POINTER(paths->names.count - 1));
	return (uint32_t)paths->names.count - 1;
}

// Books what the tree has gained since the last call as one recording.
static void tally_recording(struct paths *paths, enum side side, struct sampled whole)
{
	vec_extend_to(&paths->nodes, paths->tree.nodes.count);
	for (size_t i = 0; i < paths->nodes.count; i++) {
		struct path_tallies *node = &paths->nodes.items[i];
		struct amount total = paths->tree.nodes.items[i].total;

		tally_add(node->sides, side,
			  (struct amount){ total.samples - node->tallied.samples,
					   total.period - node->tallied.period },
			  whole);
		node->tallied = total;
	}
}

// Books what the tree has gained in this recording so far as ambient.
static void tally_ambient(struct paths *paths, enum side side, double scale)
{
	vec_extend_to(&paths->nodes, paths->tree.nodes.count);
	for (size_t i = 0; i < paths->nodes.count; i++) {
		struct path_tallies *node = &paths->nodes.items[i];

		node->sides[side].ambient +=
			scale *
			(double)(paths->tree.nodes.items[i].total.period - node->tallied.period);
	}
}

static void add_entries(struct paths *paths, const struct view *view, uint32_t event,
			bool of_interrupts)
{
	const struct profile *profile = view->profile;
	g_autofree uint32_t *labels_plus_one = g_new0(uint32_t, profile->functions.count);
	struct frame_list stack = { 0 };
	VEC(uint32_t) path = { 0 };

	view_for_each_of(entry, view, event)
	{
		if ((entry.irq != NULL) != of_interrupts)
			continue;
		view_stack(view, entry.id, &stack);
		path.count = 0;
		if (entry.irq && !view->filter.irq_in_task)
			vec_push(&path, label_of(paths, entry.comm));
		for (size_t i = stack.count; i-- > 0;) {
			uint32_t function = profile->frames.items[stack.items[i]].function;

			if (!labels_plus_one[function])
				labels_plus_one[function] =
					1 +
					label_of(paths, profile->functions.items[function].name);
			vec_push(&path, labels_plus_one[function] - 1);
		}
		call_tree_add(&paths->tree, path.items, path.count, entry.amount);
	}
	vec_free(&stack);
	vec_free(&path);
}

void paths_add(struct paths *paths, enum side side, const struct view *view, uint32_t event)
{
	add_entries(paths, view, event, true);
	if (interrupts_are_ambient(view))
		tally_ambient(paths, side, view_sampled(view, event).scale);
	add_entries(paths, view, event, false);
	tally_recording(paths, side, view_sampled(view, event));
}

void paths_link(struct paths *paths)
{
	call_tree_link(&paths->tree, 0);
	vec_extend_to(&paths->nodes, paths->tree.nodes.count);
}

void paths_clear(struct paths *paths)
{
	call_tree_clear(&paths->tree);
	g_clear_pointer(&paths->labels, g_hash_table_unref);
	vec_for_each(name, &paths->names)
		g_free(*name);
	vec_free(&paths->names);
	vec_free(&paths->nodes);
}

struct call_tree paths_of_side(const struct paths *paths, enum side side)
{
	struct call_tree tree = { 0 };

	for (size_t i = 0; i < paths->nodes.count; i++) {
		const struct sample_tally *tally = &paths->nodes.items[i].sides[side];
		struct tree_node node = paths->tree.nodes.items[i];

		node.total = (struct amount){ tally->samples,
					      (uint64_t)MIN(tally->period, (double)INT64_MAX) };
		vec_push(&tree.nodes, node);
	}
	return tree;
}

struct change paths_change(const struct paths *paths, uint32_t node, const struct noise *noise)
{
	const struct path_tallies *nodes = paths->nodes.items;

	return change_between(nodes[node].sides, noise,
			      share_of_risk(tallies_period(nodes[node].sides),
					    tallies_period(nodes[TREE_ROOT].sides)));
}
