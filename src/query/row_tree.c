#include "query/row_tree.h"

#include "query/grouping.h"

#define NO_MEMBER UINT32_MAX

// At least members->count for a frame that has no row among theirs.
static uint32_t rank_of(const struct table *table, uint32_t who, uint32_t frame)
{
	if (!view_keeps_frame(table->view, frame))
		return UINT32_MAX;
	return table->grouping->ranks[pairing_id(&table->grouping->rows, table, who, frame)];
}

static void add_stacks(struct row_members *members, const struct table *table)
{
	subtree_items *items = &table->grouping->entries;
	AUTO(subtree_clear) struct subtree subtree = subtree_start(table->view);
	uint32_t who = INDEX_ABSENT;
	struct view_entry entry;

	if (!table->options.children)
		subtree_sort(table->view, items);
	vec_for_each(item, items) {
		view_describe(table->view, item->entry, &entry);
		if (entry.event != table->options.event)
			continue;
		uint32_t rank =
			table->options.children ? 0 : rank_of(table, item->group, entry.leaf);

		if (rank >= members->count)
			continue;
		if (who != item->group)
			subtree_begin_group(&subtree, item->group);
		who = item->group;
		uint32_t leaf = subtree_add(&subtree, items, item, true);

		if (!table->options.children)
			vec_push(&members->rows[rank], (struct member){ leaf, true, entry.amount });
	}
	subtree_sum(&subtree, &members->stacks);
}

// A frame on the way from the root to the node that is being visited.
struct visit {
	uint32_t node, rank;
	uint32_t outer_member; // What `nearest` held before.
};

static struct visit enter(struct row_members *members, uint32_t *nearest, uint32_t node,
			  uint32_t rank)
{
	if (rank >= members->count)
		return (struct visit){ node, rank };
	struct member_list *list = &members->rows[rank];
	struct amount total = members->stacks.nodes.items[node].total;
	struct visit visit = { node, rank, nearest[rank] };

	if (visit.outer_member < list->count) {
		list->items[visit.outer_member].innermost.samples -= total.samples;
		list->items[visit.outer_member].innermost.period -= total.period;
	}
	nearest[rank] = (uint32_t)list->count;
	vec_push(list, (struct member){ node, visit.outer_member == NO_MEMBER, total });
	return visit;
}

static void enlist_callers(struct row_members *members, const struct table *table)
{
	const struct tree_node *nodes = members->stacks.nodes.items;
	g_autofree uint32_t *nearest = g_new(uint32_t, members->count); // By rank.
	VEC(struct visit) way = { 0 };

	memset(nearest, 0xff, members->count * sizeof(*nearest));
	for (uint32_t who = nodes[TREE_ROOT].first_child; who; who = nodes[who].next_sibling) {
		for (uint32_t next = nodes[who].first_child; next || way.count;) {
			if (next) {
				uint32_t rank = rank_of(table, nodes[who].label, nodes[next].label);

				vec_push(&way, enter(members, nearest, next, rank));
				members->deepest = MAX(members->deepest, way.count);
				next = nodes[next].first_child;
				continue;
			}
			struct visit left = way.items[--way.count];

			if (left.rank < members->count)
				nearest[left.rank] = left.outer_member;
			next = nodes[left.node].next_sibling;
		}
	}
	vec_free(&way);
}

struct row_members table_members(const struct table *table, size_t row_count)
{
	struct row_members members = { .rows = g_new0(struct member_list, row_count),
				       .count = row_count };

	add_stacks(&members, table);
	if (table->options.children)
		enlist_callers(&members, table);
	return members;
}

void row_members_clear(struct row_members *members)
{
	for (size_t i = 0; i < members->count; i++)
		vec_free(&members->rows[i]);
	g_free(members->rows);
	call_tree_clear(&members->stacks);
	*members = (struct row_members){ 0 };
}

// A node of the stacks that is yet to be added under a node of the row's tree.
struct walker {
	uint32_t from, under;
	struct amount amount;
};

typedef VEC(struct walker) walker_list;

struct growth {
	struct call_tree tree;
	const struct tree_node *stacks;
	const struct profile_frame *frames;
	const struct row_tree_options *options;
};

static uint32_t label_of(const struct growth *growth, uint32_t node)
{
	uint32_t frame = growth->stacks[node].label;

	return growth->options->by_address ? frame : growth->frames[frame].function;
}

static bool is_frame(const struct growth *growth, uint32_t node)
{
	return growth->stacks[node].parent != TREE_ROOT;
}

static void take_step(struct growth *growth, struct walker walker, bool is_last, walker_list *next)
{
	const struct tree_node *from = &growth->stacks[walker.from];
	bool upward = growth->options->direction == TREE_CALLERS;
	uint32_t added = call_tree_descend(&growth->tree, walker.under,
					   label_of(growth, walker.from), walker.amount);
	struct amount *self = &growth->tree.nodes.items[added].self;

	if (is_last || (upward && !is_frame(growth, from->parent))) {
		amount_add(self, walker.amount);
	} else if (upward) {
		vec_push(next, (struct walker){ from->parent, added, walker.amount });
	} else {
		amount_add(self, from->self);
		for (uint32_t id = from->first_child; id; id = growth->stacks[id].next_sibling)
			vec_push(next, (struct walker){ id, added, growth->stacks[id].total });
	}
}

// A level at a time, so that a branch is left as soon as it is known to be too small.
static void grow(struct growth *growth, const struct member_list *members, size_t most_levels)
{
	const struct row_tree_options *options = growth->options;
	walker_list walkers = { 0 }, next = { 0 };

	vec_for_each(member, members) {
		if (options->direction == TREE_CALLERS && member->innermost.samples)
			vec_push(&walkers,
				 (struct walker){ member->node, TREE_ROOT, member->innermost });
		else if (options->direction == TREE_CALLEES && member->is_outermost)
			vec_push(&walkers, (struct walker){ member->node, TREE_ROOT,
							    growth->stacks[member->node].total });
	}
	for (size_t level = 1; walkers.count; level++) {
		walker_list done = walkers;

		vec_for_each(walker, &walkers) {
			if (walker->under == TREE_ROOT ||
			    growth->tree.nodes.items[walker->under].total.period >=
				    options->least_period)
				take_step(growth, *walker, level == most_levels, &next);
		}
		walkers = next;
		next = done;
		next.count = 0;
	}
	vec_free(&walkers);
	vec_free(&next);
}

static void add_ways_from_root(struct growth *growth, const struct member_list *members)
{
	VEC(uint32_t) way = { 0 };

	vec_reserve(&growth->tree.nodes, 1);
	vec_for_each(member, members) {
		uint32_t at = TREE_ROOT;

		for (uint32_t node = member->node; is_frame(growth, node);
		     node = growth->stacks[node].parent)
			vec_push(&way, label_of(growth, node));
		while (way.count)
			at = call_tree_descend(&growth->tree, at, way.items[--way.count],
					       member->innermost);
		amount_add(&growth->tree.nodes.items[at].self, member->innermost);
	}
	vec_free(&way);
}

struct call_tree call_tree_of_row(const struct table *table, const struct row_members *members,
				  size_t row, const struct row_tree_options *options)
{
	struct growth growth = { .stacks = members->stacks.nodes.items,
				 .frames = table->view->profile->frames.items,
				 .options = options };

	if (!table->options.children && options->direction == TREE_CALLEES)
		add_ways_from_root(&growth, &members->rows[row]);
	else
		grow(&growth, &members->rows[row],
		     table->options.children ? options->most_levels : 0);
	call_tree_link(&growth.tree, options->least_period);
	growth.tree.nodes.items[TREE_ROOT].total = table->rows.items[row].children;
	return growth.tree;
}
