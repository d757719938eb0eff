#include "query/call_tree.h"

static void ensure_root(struct call_tree *tree)
{
	// No other node has this parent.
	struct tree_link root = { UINT32_MAX, 0 };

	if (!tree->nodes.count)
		set_intern(&tree->nodes, &root);
}

static inline uint32_t descend(struct call_tree *tree, uint32_t parent, uint32_t label,
			       struct amount amount)
{
	// Until the tree is linked, first_child is the child that was taken last.
	uint32_t child = tree->nodes.items[parent].first_child;

	if (child == TREE_ROOT || tree->nodes.items[child].label != label) {
		struct tree_link key = { parent, label };

		child = set_intern(&tree->nodes, &key);
		tree->nodes.items[parent].first_child = child;
	}
	amount_add(&tree->nodes.items[child].total, amount);
	return child;
}

uint32_t call_tree_add(struct call_tree *tree, const uint32_t *labels, size_t count,
		       struct amount amount)
{
	uint32_t at = TREE_ROOT;

	ensure_root(tree);
	amount_add(&tree->nodes.items[at].total, amount);
	for (size_t i = 0; i < count; i++)
		at = descend(tree, at, labels[i], amount);
	amount_add(&tree->nodes.items[at].self, amount);
	return at;
}

struct ranked {
	uint64_t period;
	uint32_t label, node;
};

static int lightest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return a->period != b->period ? COMPARE(a->period, b->period) : COMPARE(b->label, a->label);
}

void call_tree_link(struct call_tree *tree, uint64_t least_period)
{
	VEC(struct ranked) order = { 0 };

	ensure_root(tree);
	for (uint32_t id = 0; id < tree->nodes.count; id++) {
		struct tree_node *node = &tree->nodes.items[id];

		node->first_child = node->next_sibling = TREE_ROOT;
		if (id != TREE_ROOT && node->total.period >= least_period)
			vec_push(&order, (struct ranked){ node->total.period, node->label, id });
	}
	vec_sort(&order, lightest_first);
	vec_for_each(ranked, &order) {
		struct tree_node *node = &tree->nodes.items[ranked->node];
		struct tree_node *parent = &tree->nodes.items[node->parent];

		node->next_sibling = parent->first_child;
		parent->first_child = ranked->node;
	}
	vec_free(&order);
}

void call_tree_clear(struct call_tree *tree)
{
	set_free(&tree->nodes);
}

uint32_t call_tree_descend(struct call_tree *tree, uint32_t parent, uint32_t label,
			   struct amount amount)
{
	ensure_root(tree);
	return descend(tree, parent, label, amount);
}

void call_tree_sum(struct call_tree *tree)
{
	struct tree_node *nodes = tree->nodes.items;

	for (size_t id = tree->nodes.count - 1; id != TREE_ROOT; id--) {
		struct tree_node *node = &nodes[id], *parent = &nodes[node->parent];

		amount_add(&node->total, node->self);
		amount_add(&parent->total, node->total);
		node->next_sibling = parent->first_child;
		parent->first_child = (uint32_t)id;
	}
	amount_add(&nodes[TREE_ROOT].total, nodes[TREE_ROOT].self);
}

// A chain of nodes that will become one.
struct alike_nodes {
	uint32_t parent, rank, first;
};

static int last_rank_first(const void *left, const void *right)
{
	return COMPARE(((const struct alike_nodes *)right)->rank,
		       ((const struct alike_nodes *)left)->rank);
}

// Leaves each node's first child in `firsts`, and its next sibling in the place of its parent.
static void chain_siblings(tree_link_list *links, uint32_t *firsts)
{
	memset(firsts, 0, links->count * sizeof(*firsts));
	for (size_t id = links->count - 1; id != TREE_ROOT; id--) {
		uint32_t *first = &firsts[links->items[id].parent];

		links->items[id].parent = *first;
		*first = (uint32_t)id;
	}
	links->items[TREE_ROOT].parent = TREE_ROOT;
}

struct call_tree call_tree_merge(tree_link_list *links, const uint32_t *ranks, size_t label_count,
				 uint32_t *ret_nodes)
{
	g_autofree uint32_t *chains = g_new0(uint32_t, label_count + 1); // By rank.
	AUTO(vec_clear) VEC(struct alike_nodes) pending = { 0 };
	struct call_tree merged = { 0 };

	chain_siblings(links, ret_nodes);
	vec_reserve(&merged.nodes, links->count);
	vec_push(&pending, (struct alike_nodes){ UINT32_MAX });
	while (pending.count) {
		struct alike_nodes alike = pending.items[--pending.count];
		uint32_t id = (uint32_t)merged.nodes.count++, from = alike.first;
		size_t first_child = pending.count;

		merged.nodes.items[id] = (struct tree_node){ alike.parent, alike.rank };
		do {
			for (uint32_t child = ret_nodes[from], next; child; child = next) {
				uint32_t rank = ranks[links->items[child].label];

				if (!chains[rank])
					vec_push(&pending, (struct alike_nodes){ id, rank });
				next = links->items[child].parent;
				links->items[child].parent = chains[rank];
				chains[rank] = child;
			}
			ret_nodes[from] = id;
		} while ((from = links->items[from].parent));
		for (size_t i = first_child; i < pending.count; i++) {
			pending.items[i].first = chains[pending.items[i].rank];
			chains[pending.items[i].rank] = 0;
		}
		if (pending.count - first_child > 1)
			qsort(pending.items + first_child, pending.count - first_child,
			      sizeof(*pending.items), last_rank_first);
	}
	return merged;
}
