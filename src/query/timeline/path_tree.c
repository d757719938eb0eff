#include "query/timeline/path_tree.h"

#define PREFETCH_AHEAD 16

// What is left of a path below some node.
struct rest {
	const uint32_t *labels;
	uint32_t length, id;
};

// A node that is yet to be made, and the rests that pass through it.
struct pending_node {
	uint32_t parent, rank;
	size_t first, count;
};

struct child_node {
	uint32_t rank, label;
};

struct merger {
	const struct path_merge *merge;
	struct call_tree tree;
	struct rest *rests, *spare;
	uint32_t *next_labels; // Those that were taken off the spare rests.
	size_t *counts;	       // By label; all zero between two splits.
	VEC(struct child_node) children;
	VEC(struct pending_node) pending;
};

static int last_rank_first(const void *left, const void *right)
{
	return COMPARE(((const struct child_node *)right)->rank,
		       ((const struct child_node *)left)->rank);
}

static uint32_t add_node(struct merger *merger, uint32_t parent, uint32_t rank)
{
	vec_push(&merger->tree.nodes, (struct tree_node){ parent, rank });
	return (uint32_t)merger->tree.nodes.count - 1;
}

static void end_path(struct merger *merger, const struct rest *rest, uint32_t node)
{
	merger->merge->ends[rest->id] = node;
	amount_add(&merger->tree.nodes.items[node].self, merger->merge->amounts[rest->id]);
}

static bool is_too_light(const struct path_merge *merge, const struct rest *rests, size_t count)
{
	uint64_t period = 0;

	for (size_t i = 0; i < count && period < merge->least_period; i++)
		period += merge->amounts[rests[i].id].period;
	return period < merge->least_period;
}

// Most nodes have one child, so the labels that all rests start with are taken in one go.
static uint32_t follow_common_start(struct merger *merger, uint32_t node, const struct rest *rests,
				    size_t count, uint32_t *ret_length)
{
	uint32_t common = rests->length;

	for (const struct rest *rest = rests + 1; rest < rests + count && common; rest++) {
		uint32_t same = 0, most = MIN(common, rest->length);

		while (same < most && rest->labels[same] == rests->labels[same])
			same++;
		common = same;
	}
	for (uint32_t i = 0; i < common; i++)
		node = add_node(merger, node, merger->merge->ranks[rests->labels[i]]);
	*ret_length = common;
	return node;
}

// Books the paths that end at the node, counts the others by their next label, and returns how
// many of those there are.
static size_t sift(struct merger *merger, uint32_t node, const struct rest *rests, size_t count,
		   uint32_t skipped)
{
	size_t kept = 0;

	merger->children.count = 0;
	for (const struct rest *rest = rests; rest < rests + count; rest++) {
		if (rests + count - rest > PREFETCH_AHEAD)
			__builtin_prefetch(rest[PREFETCH_AHEAD].labels + skipped);
		if (rest->length == skipped) {
			end_path(merger, rest, node);
			continue;
		}
		uint32_t label = rest->labels[skipped];

		if (!merger->counts[label]++)
			vec_push(&merger->children,
				 (struct child_node){ merger->merge->ranks[label], label });
		merger->next_labels[kept] = label;
		merger->spare[kept++] = (struct rest){ rest->labels + skipped + 1,
						       rest->length - skipped - 1, rest->id };
	}
	return kept;
}

static void make_node(struct merger *merger, struct pending_node made)
{
	uint32_t node = add_node(merger, made.parent, made.rank), skipped;
	const struct rest *rests = merger->rests + made.first;
	size_t first = made.first;

	if (!made.count || is_too_light(merger->merge, rests, made.count)) {
		for (size_t i = 0; i < made.count; i++)
			end_path(merger, &rests[i], node);
		return;
	}
	node = follow_common_start(merger, node, rests, made.count, &skipped);
	size_t kept = sift(merger, node, rests, made.count, skipped);

	// The first child is pushed last, and so is made next.
	vec_sort(&merger->children, last_rank_first);
	vec_for_each(child, &merger->children) {
		size_t count = merger->counts[child->label];

		vec_push(&merger->pending,
			 (struct pending_node){ node, child->rank, first, count });
		merger->counts[child->label] = first;
		first += count;
	}
	for (size_t i = 0; i < kept; i++)
		merger->rests[merger->counts[merger->next_labels[i]]++] = merger->spare[i];
	vec_for_each(child, &merger->children)
		merger->counts[child->label] = 0;
}

static void sum_and_link(struct tree_node *nodes, size_t count)
{
	for (size_t id = count - 1; id != TREE_ROOT; id--) {
		struct tree_node *node = &nodes[id], *parent = &nodes[node->parent];

		amount_add(&node->total, node->self);
		amount_add(&parent->total, node->total);
		node->next_sibling = parent->first_child;
		parent->first_child = (uint32_t)id;
	}
	amount_add(&nodes[TREE_ROOT].total, nodes[TREE_ROOT].self);
}

static size_t list_rests(const struct path_merge *merge, struct rest *rests)
{
	size_t count = 0;

	for (const struct path_list *list = merge->lists; list < merge->lists + merge->list_count;
	     list++) {
		for (size_t at = 0; at < list->count; at += 2 + list->items[at + 1])
			rests[count++] = (struct rest){ list->items + at + 2, list->items[at + 1],
							list->items[at] };
	}
	return count;
}

struct call_tree path_tree_merge(const struct path_merge *merge)
{
	size_t most = merge->id_count + 1;
	g_autofree struct rest *rests = large_realloc(NULL, most, sizeof(*rests));
	g_autofree struct rest *spare = large_realloc(NULL, most, sizeof(*spare));
	g_autofree uint32_t *next_labels = g_new(uint32_t, most);
	g_autofree size_t *counts = g_new0(size_t, merge->label_count + 1);
	struct merger merger = { merge, .rests = rests, .spare = spare, .next_labels = next_labels,
				 .counts = counts };

	make_node(&merger, (struct pending_node){ UINT32_MAX, .count = list_rests(merge, rests) });
	while (merger.pending.count)
		make_node(&merger, merger.pending.items[--merger.pending.count]);
	sum_and_link(merger.tree.nodes.items, merger.tree.nodes.count);
	vec_free(&merger.children);
	vec_free(&merger.pending);
	return merger.tree;
}
