#include "query/subtree.h"

#define RADIX_BITS 11
#define LOOKAHEAD 8

struct subtree subtree_start(const struct view *view)
{
	struct subtree subtree = { .view = view };

	subtree_empty(&subtree);
	return subtree;
}

void subtree_empty(struct subtree *subtree)
{
	subtree->nodes.count = subtree->counted.count = 0;
	subtree_append(subtree, UINT32_MAX, 0);
}

void subtree_clear(struct subtree *subtree)
{
	vec_free(&subtree->nodes);
	vec_free(&subtree->counted);
	vec_free(&subtree->way);
	set_free(&subtree->unrooted);
	vec_free(&subtree->frames);
}

// A radix sort, since the C library's would take longer than all else.
static void sort_by_key(subtree_items *items)
{
	struct subtree_item *spare = g_new(struct subtree_item, items->capacity);
	const uint32_t mask = (1 << RADIX_BITS) - 1;
	uint32_t used_bits = 0;

	vec_for_each(item, items)
		used_bits |= item->key;
	for (unsigned int shift = 0; shift < 32 && used_bits >> shift; shift += RADIX_BITS) {
		uint32_t ends[1 << RADIX_BITS] = { 0 };
		struct subtree_item *unsorted = items->items;

		vec_for_each(item, items)
			ends[item->key >> shift & mask]++;
		for (uint32_t digit = 1; digit <= mask; digit++)
			ends[digit] += ends[digit - 1];
		for (size_t i = items->count; i--;)
			spare[--ends[unsorted[i].key >> shift & mask]] = unsorted[i];
		items->items = spare;
		spare = unsorted;
	}
	g_free(spare);
}

void subtree_sort(const struct view *view, subtree_items *items)
{
	const struct profile *profile = view->profile;
	const uint32_t *preorder = stacks_preorder(profile->stacks);

	vec_for_each(item, items)
		item->key = preorder[profile->entries.items[item->entry].stack];
	sort_by_key(items);
	vec_for_each(item, items) {
		uint32_t origin = profile->entries.items[item->entry].origin;

		item->key =
			item->group * 2 + !!(profile->origins.items[origin].marks & MARK_STACK_CUT);
	}
	sort_by_key(items);
}

void subtree_begin_group(struct subtree *subtree, uint32_t label)
{
	set_free(&subtree->unrooted);
	subtree->group = subtree_append(subtree, TREE_ROOT, label);
	subtree->way.count = 0;
}

static inline uint32_t append_site(struct subtree *subtree, uint32_t node, uint32_t site)
{
	struct frame_range range = subtree->view->profile->stacks->site_frames.items[site];

	while (range.count--)
		node = subtree_append(subtree, node, range.first + range.count);
	return node;
}

static uint32_t add_rooted(struct subtree *subtree, struct shown_stack stack)
{
	const struct stacks *stacks = subtree->view->profile->stacks;
	uint32_t depth = stack.count, original = stack.leaf;

	if (!subtree->way.count || stack.is_cut != subtree->is_cut) {
		uint32_t start = stack.is_cut ? append_site(subtree, subtree->group,
							    stacks->truncated_site) :
						subtree->group;

		subtree->is_cut = stack.is_cut;
		subtree->way.count = 0;
		vec_push(&subtree->way, (struct copied_node){ STACK_ROOT, start });
	}
	vec_reserve(&subtree->way, depth);
	struct copied_node *way = subtree->way.items;

	for (; depth >= subtree->way.count || way[depth].original != original; depth--) {
		way[depth].original = original;
		original = stacks_at(stacks, original)->parent;
	}
	for (; depth < stack.count; depth++)
		way[depth + 1].copy = append_site(subtree, way[depth].copy,
						  stacks_at(stacks, way[depth + 1].original)->site);
	subtree->way.count = depth + 1;
	return way[depth].copy;
}

static uint32_t add_unrooted(struct subtree *subtree, uint32_t entry)
{
	uint32_t node = subtree->group;

	view_stack(subtree->view, entry, &subtree->frames);
	for (size_t i = subtree->frames.count; i--;) {
		struct tree_link link = { node, subtree->frames.items[i] };
		uint32_t known = set_intern(&subtree->unrooted, &link);
		uint32_t *id = &subtree->unrooted.items[known].id;

		node = *id = *id ?: subtree_append(subtree, link.parent, link.label);
	}
	return node;
}

uint32_t subtree_add(struct subtree *subtree, const subtree_items *items,
		     const struct subtree_item *item, bool counts)
{
	const struct profile *profile = subtree->view->profile;
	const struct profile_entry *entries = profile->entries.items;

	if (items->items + items->count - item > 2 * LOOKAHEAD) {
		const struct stack_node *near =
			stacks_at(profile->stacks, entries[item[LOOKAHEAD].entry].stack);

		__builtin_prefetch(&entries[item[2 * LOOKAHEAD].entry]);
		// Callers that came with it lie before it.
		__builtin_prefetch(near);
		__builtin_prefetch((const char *)near - 64);
	}
	struct shown_stack stack = view_shown_stack(subtree->view, item->entry);
	uint32_t leaf = stacks_at(profile->stacks, stack.leaf)->depth == stack.count ?
				add_rooted(subtree, stack) :
				add_unrooted(subtree, item->entry);

	if (counts)
		vec_push(&subtree->counted, (struct subtree_leaf){ leaf, item->entry });
	return leaf;
}

void subtree_sum(const struct subtree *subtree, struct call_tree *tree)
{
	tree->nodes.count = 0;
	vec_reserve(&tree->nodes, subtree->nodes.count);
	vec_for_each(link, &subtree->nodes)
		tree->nodes.items[tree->nodes.count++] =
			(struct tree_node){ link->parent, link->label };
	vec_for_each(leaf, &subtree->counted) {
		const struct profile_entry *entry =
			&subtree->view->profile->entries.items[leaf->entry];

		amount_add(&tree->nodes.items[leaf->node].self,
			   (struct amount){ entry->samples, entry->period });
	}
	call_tree_sum(tree);
}
