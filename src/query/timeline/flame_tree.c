#include "query/timeline/flame_tree.h"

#include <inttypes.h>

#include "query/subtree.h"
#include "query/timeline/marked_stack.h"

// Entries whose frames get the same labels, and so can share nodes.
struct flame_group {
	uint32_t command;
	struct frame_contexts contexts;
};

struct flame_builder {
	const struct view *view;
	const struct flame_options *options;
	struct subtree subtree;
	subtree_items entries;
	SET(struct flame_group) groups;
	SET(struct flame_label) labels; // In the order of their arrival.
	uint32_t *known;		// One more than the label, by context and then by frame.
	struct marked_stack stack;
	GStringChunk *names;
};

// A narrow box shows only the start of a name, and that of an address is all zeros.
static const char *name_to_draw(struct flame_builder *builder, uint32_t id)
{
	const struct profile_function *function = &builder->view->profile->functions.items[id];
	const struct profile_dso *dso = &builder->view->profile->dsos.items[function->dso];

	if (builder->options->by_name || function->naming != NAMED_BY_ADDRESS || !dso->binary)
		return function->name;
	g_autofree char *name = g_strdup_printf("%s@%#" PRIx64, dso->name,
						g_ascii_strtoull(function->name, NULL, 16));

	return g_string_chunk_insert_const(builder->names, name);
}

static uint32_t intern_label(struct flame_builder *builder, struct flame_label label)
{
	if (label.function != NO_FUNCTION)
		label.name = name_to_draw(builder, label.function);
	if (builder->options->by_name)
		label = (struct flame_label){ label.name, NO_FUNCTION, CONTEXT_COUNT };
	return set_intern(&builder->labels, &label);
}

static uint32_t label_of_frame(struct flame_builder *builder, uint32_t frame, enum context context)
{
	const struct profile *profile = builder->view->profile;
	uint32_t *known = &builder->known[context * profile->frames.count + frame];

	if (G_UNLIKELY(!*known))
		*known = 1 +
			 intern_label(builder, (struct flame_label){
						       NULL, profile->frames.items[frame].function,
						       context });
	return *known - 1;
}

static uint32_t group_of(struct flame_builder *builder, const struct view_entry *entry)
{
	bool is_apart = context_is_irq(entry->context) && !builder->view->filter.irq_in_task;
	struct flame_label command = { entry->comm, NO_FUNCTION,
				       is_apart ? entry->context : CONTEXT_COUNT };
	struct flame_group group = { intern_label(builder, command),
				     frame_contexts_of(builder->view, entry) };

	return set_intern(&builder->groups, &group);
}

static void list_entries(struct flame_builder *builder)
{
	struct view_entry last = { 0 };
	uint32_t group = 0;

	view_for_each(entry, builder->view) {
		if (!builder->options->events[entry.event])
			continue;
		if (entry.origin != last.origin || entry.comm != last.comm ||
		    entry.context != last.context) {
			group = group_of(builder, &entry);
			last = entry;
		}
		vec_push(&builder->entries, (struct subtree_item){ entry.id, group });
	}
	subtree_sort(builder->view, &builder->entries);
}

// For a stack in which a frame's context depends on its distance from the leaf.
static uint32_t add_unshared(struct flame_builder *builder, const struct view_entry *entry)
{
	struct marked_stack *stack = &builder->stack;
	uint32_t node = builder->subtree.group;

	marked_stack_read(stack, builder->view, entry);
	for (size_t i = stack->frames.count; i--;)
		node = subtree_append(
			&builder->subtree, node,
			label_of_frame(builder, stack->frames.items[i], stack->contexts.items[i]));

	return node;
}

static uint32_t add_entry(struct flame_builder *builder, const struct subtree_item *item)
{
	struct frame_contexts contexts = builder->groups.items[item->group].contexts;
	const struct profile *profile = builder->view->profile;
	tree_link_list *nodes = &builder->subtree.nodes;
	size_t first = nodes->count;
	struct view_entry entry;

	// Only an entry in the kernel has two contexts.
	if (contexts.in_kernel != contexts.elsewhere) {
		view_describe(builder->view, item->entry, &entry);
		if (frame_context(profile, contexts, entry.leaf) != entry.context)
			return add_unshared(builder, &entry);
	}
	uint32_t leaf = subtree_add(&builder->subtree, &builder->entries, item, false);

	for (struct tree_link *node = &nodes->items[first]; node < nodes->items + nodes->count;
	     node++)
		node->label = label_of_frame(builder, node->label,
					     frame_context(profile, contexts, node->label));
	return leaf;
}

static int by_name(const void *left, const void *right)
{
	const struct flame_label *a = left, *b = right;

	return strcmp(a->name, b->name)			 ?:
		       COMPARE(a->function, b->function) ?:
							   COMPARE(a->context, b->context);
}

// Gives the tree its labels, in order, and returns where each of the builder's went.
static uint32_t *rank_labels(const struct flame_builder *builder, struct flame_tree *flames)
{
	uint32_t *ranks = g_new(uint32_t, builder->labels.count);

	vec_for_each(label, &builder->labels)
		vec_push(&flames->labels, *label);
	vec_sort(&flames->labels, by_name);
	for (uint32_t rank = 0; rank < flames->labels.count; rank++)
		ranks[set_find(&builder->labels, &flames->labels.items[rank])] = rank;
	return ranks;
}

static void builder_clear(struct flame_builder *builder)
{
	subtree_clear(&builder->subtree);
	vec_free(&builder->entries);
	set_free(&builder->groups);
	set_free(&builder->labels);
	g_free(builder->known);
	marked_stack_clear(&builder->stack);
}

struct flame_tree flame_tree_build(const struct view *view, const struct flame_options *options)
{
	size_t count = view->profile->entries.count;
	struct flame_tree flames = { .leaves = g_new0(uint32_t, count),
				     .names = g_string_chunk_new(4096) };
	AUTO(builder_clear)
	struct flame_builder builder = {
		view, options, subtree_start(view),
		.known = g_new0(uint32_t, CONTEXT_COUNT * view->profile->frames.count),
		.names = flames.names
	};

	list_entries(&builder);
	vec_reserve(&builder.subtree.nodes, view->profile->stacks->nodes.count);
	vec_for_each(item, &builder.entries) {
		if (item == builder.entries.items || item->group != item[-1].group)
			subtree_begin_group(&builder.subtree,
					    builder.groups.items[item->group].command);
		flames.leaves[item->entry] = add_entry(&builder, item);
	}
	g_autofree uint32_t *ranks = rank_labels(&builder, &flames);
	g_autofree uint32_t *merged = g_new(uint32_t, builder.subtree.nodes.count);

	flames.tree = call_tree_merge(&builder.subtree.nodes, ranks, flames.labels.count, merged);
	for (size_t id = 0; id < count; id++) {
		const struct profile_entry *entry = &view->profile->entries.items[id];

		flames.leaves[id] = merged[flames.leaves[id]];
		if (flames.leaves[id] != TREE_ROOT)
			amount_add(&flames.tree.nodes.items[flames.leaves[id]].self,
				   (struct amount){ entry->samples, entry->period });
	}
	call_tree_sum(&flames.tree);
	return flames;
}

struct flame_tree flame_tree_of_event(const struct view *view, uint32_t event)
{
	g_autofree bool *only = g_new0(bool, view->profile->event_count);

	only[event] = true;
	return flame_tree_build(view, &(struct flame_options){ only });
}

uint32_t flame_tree_hottest(const struct flame_tree *flames)
{
	const struct tree_node *nodes = flames->tree.nodes.items;
	uint32_t hottest = TREE_ROOT;

	for (uint32_t id = 0; id < flames->tree.nodes.count; id++) {
		if (nodes[id].self.period > nodes[hottest].self.period)
			hottest = id;
	}
	return hottest;
}

void flame_tree_clear(struct flame_tree *flames)
{
	call_tree_clear(&flames->tree);
	vec_free(&flames->labels);
	g_clear_pointer(&flames->leaves, g_free);
	g_clear_pointer(&flames->names, g_string_chunk_free);
}
