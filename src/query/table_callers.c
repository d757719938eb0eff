// Adds each entry to the rows of all its frames, by a walk over the tree of each `who`.
#include "query/grouping.h"

#define NO_ROW UINT32_MAX
// Parts of a tree can be summed apart, and then stay in the cache.
#define NODES_IN_A_PART 4096

struct summing {
	struct table *table;
	VEC(uint32_t) way;	    // The row of each node from the root down.
	VEC(uint32_t) times_on_way; // By row.
};

static void leave_to(struct summing *summing, size_t length)
{
	while (summing->way.count > length) {
		uint32_t row = summing->way.items[--summing->way.count];

		if (row != NO_ROW)
			summing->times_on_way.items[row]--;
	}
}

static void sum_tree(struct summing *summing, struct call_tree *tree,
		     const struct subtree_item *any)
{
	struct table *table = summing->table;
	uint32_t depth = 0;

	call_tree_sum(tree);
	for (uint32_t id = tree_walk_next(tree, TREE_ROOT, true, &depth);
	     (id = tree_walk_next(tree, id, true, &depth));) {
		const struct tree_node *node = &tree->nodes.items[id];

		leave_to(summing, depth - 2);
		if (!view_keeps_frame(table->view, node->label)) {
			vec_push(&summing->way, NO_ROW);
			continue;
		}
		struct row *row = grouping_row(table, any->group, any->entry, node->label);
		uint32_t number = (uint32_t)(row - table->rows.items);

		vec_push(&summing->way, number);
		vec_extend_to(&summing->times_on_way, (size_t)number + 1);
		// A function that recurses counts once.
		if (!summing->times_on_way.items[number]++)
			amount_add(&row->children, node->total);
	}
	leave_to(summing, 0);
}

void grouping_add_callers(struct table *table)
{
	const struct profile *profile = table->view->profile;
	const subtree_items *items = &table->grouping->entries;
	AUTO(subtree_clear) struct subtree subtree = subtree_start(table->view);
	struct summing summing = { table };

	vec_for_each(item, items) {
		uint32_t origin = profile->entries.items[item->entry].origin;

		if (subtree.tree.nodes.count == 1)
			subtree_begin_group(&subtree, item->group);
		subtree_add(&subtree, items, item,
			    profile->origins.items[origin].event == table->options.event);
		if (item == vec_last(items) || item[1].group != item->group ||
		    subtree.tree.nodes.count > NODES_IN_A_PART + 8 * subtree.way.count) {
			sum_tree(&summing, &subtree.tree, item);
			subtree_empty(&subtree);
		}
	}
	vec_free(&summing.way);
	vec_free(&summing.times_on_way);
}
