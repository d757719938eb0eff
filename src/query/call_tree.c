#include "query/call_tree.h"

struct node_key {
	uint32_t parent, label;
};

static void ensure_root(struct call_tree *tree)
{
	// No other node has this parent.
	struct node_key root = { UINT32_MAX, 0 };

	if (!tree->nodes.count)
		set_intern(&tree->nodes, &root);
}

static inline uint32_t descend(struct call_tree *tree, uint32_t parent, uint32_t label,
			       struct amount amount)
{
	// Until the tree is linked, first_child is the child that was taken last.
	uint32_t child = tree->nodes.items[parent].first_child;

	if (child == TREE_ROOT || tree->nodes.items[child].label != label) {
		struct node_key key = { parent, label };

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
