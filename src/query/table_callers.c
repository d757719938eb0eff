// Adds each entry to the rows of all its frames. Threads copy parts of the tree, which stay in
// their caches, and take turns to walk them.
#include "base/parallel.h"
#include "query/grouping.h"

#define NO_ROW UINT32_MAX
#define ENTRIES_IN_A_PART 1024

struct summing {
	struct table *table;
	struct summed_part {
		struct subtree subtree;
		struct call_tree tree;
	} * parts;		    // By thread.
	VEC(uint32_t) way;	    // The row of each node from the root down.
	VEC(uint32_t) times_on_way; // By row.
};

// A group's label is the place of one of its entries.
static void copy_part(void *context, size_t part, unsigned int worker)
{
	const struct summing *summing = context;
	const struct table *table = summing->table;
	const struct profile *profile = table->view->profile;
	const subtree_items *items = &table->grouping->entries;
	size_t first = part * ENTRIES_IN_A_PART, end = MIN(first + ENTRIES_IN_A_PART, items->count);
	struct summed_part own = summing->parts[worker]; // A copy, off the others' cache lines.

	subtree_empty(&own.subtree);
	for (size_t place = first; place < end; place++) {
		const struct subtree_item *item = &items->items[place];
		uint32_t origin = profile->entries.items[item->entry].origin;

		if (place == first || item->group != item[-1].group)
			subtree_begin_group(&own.subtree, (uint32_t)place);
		subtree_add(&own.subtree, items, item,
			    profile->origins.items[origin].event == table->options.event);
	}
	subtree_sum(&own.subtree, &own.tree);
	summing->parts[worker] = own;
}

static void leave_to(struct summing *summing, size_t length)
{
	while (summing->way.count > length) {
		uint32_t row = summing->way.items[--summing->way.count];

		if (row != NO_ROW)
			summing->times_on_way.items[row]--;
	}
}

static void enter_frame(struct summing *summing, const struct subtree_item *any,
			const struct tree_node *node)
{
	struct table *table = summing->table;

	if (!view_keeps_frame(table->view, node->label)) {
		vec_push(&summing->way, NO_ROW);
		return;
	}
	struct row *row = grouping_row(table, any->group, any->entry, node->label);
	size_t number = (size_t)(row - table->rows.items);

	vec_push(&summing->way, (uint32_t)number);
	vec_reserve(&summing->times_on_way, 0);
	vec_extend_to(&summing->times_on_way, number + 1);
	// A function that recurses counts once.
	if (!summing->times_on_way.items[number]++)
		amount_add(&row->children, node->total);
}

static bool walk_part(void *context, size_t part, unsigned int worker)
{
	struct summing *summing = context;
	const struct call_tree *tree = &summing->parts[worker].tree;
	const struct subtree_item *items = summing->table->grouping->entries.items, *any = items;
	uint32_t depth = 0;

	for (uint32_t id = TREE_ROOT; (id = tree_walk_next(tree, id, true, &depth));) {
		if (depth == 1) {
			any = &items[tree->nodes.items[id].label];
		} else {
			leave_to(summing, depth - 2);
			enter_frame(summing, any, &tree->nodes.items[id]);
		}
	}
	return true;
}

void grouping_add_callers(struct table *table)
{
	size_t parts = (table->grouping->entries.count + ENTRIES_IN_A_PART - 1) / ENTRIES_IN_A_PART;
	// A thread is worth starting for several parts.
	unsigned int threads =
		parts < 8 ? 1 : parallel_thread_count(table->view->profile->options.threads);
	struct summing summing = { table, g_new0(struct summed_part, threads) };

	for (unsigned int i = 0; i < threads; i++)
		summing.parts[i].subtree = subtree_start(table->view);
	parallel_run(&(struct parallel_job){ parts, threads, &summing, copy_part, walk_part });
	for (unsigned int i = 0; i < threads; i++) {
		subtree_clear(&summing.parts[i].subtree);
		call_tree_clear(&summing.parts[i].tree);
	}
	g_free(summing.parts);
	vec_free(&summing.way);
	vec_free(&summing.times_on_way);
}
