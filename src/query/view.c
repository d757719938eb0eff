#include "query/view.h"

#include "base/text.h"
#include "profile/stacks.h"
#include "query/stack_pattern.h"
#include "sample/wait.h"

#define PREFETCHED_STACKS 256
// Those nearer the root are shared, and so in the cache.
#define PREFETCHED_LEVELS 10

// Without the callees that are ignored.
static uint32_t leaf_of(const struct view *view, uint32_t id)
{
	return view->leaves ? view->leaves[id] : view->profile->entries.items[id].stack;
}

// Before max_stack cuts it.
static struct shown_stack whole_stack_of(const struct view *view, uint32_t id)
{
	const struct profile *profile = view->profile;
	const struct profile_entry *entry = &profile->entries.items[id];
	const struct profile_origin *origin = &profile->origins.items[entry->origin];
	const struct profile_execution *execution = &profile->executions.items[entry->execution];
	uint32_t leaf = leaf_of(view, id), depth = stacks_at(profile->stacks, leaf)->depth;
	uint32_t skipped = stacks_at(profile->stacks, entry->stack)->depth - depth;

	if (!profile->events[origin->event].has_callers)
		return (struct shown_stack){ leaf, 1 };
	if (execution->entity && !view->filter.irq_in_task)
		return (struct shown_stack){ leaf, MIN(depth, execution->own_sites - skipped) };
	return (struct shown_stack){ leaf, depth, origin->marks & MARK_STACK_CUT };
}

struct shown_stack view_shown_stack(const struct view *view, uint32_t id)
{
	struct shown_stack stack = whole_stack_of(view, id);
	uint32_t most = view->profile->options.max_stack;

	return most && most < stack.count ? (struct shown_stack){ stack.leaf, most, true } : stack;
}

// The frame of the function that holds the leaf's code. Its caller becomes the leaf.
static uint32_t pop_frame(const struct view *view, struct shown_stack *stack)
{
	const struct stack_node *node = stacks_at(view->profile->stacks, stack->leaf);

	stack->leaf = node->parent;
	stack->count--;
	return stacks_outer_frame(view->profile->stacks, node->site);
}

uint32_t view_parent(const struct view *view, uint32_t id)
{
	for (struct shown_stack stack = whole_stack_of(view, id); view->is_parent && stack.count;) {
		uint32_t frame = pop_frame(view, &stack);

		if (view->is_parent[view->profile->frames.items[frame].function])
			return frame;
	}
	return NO_FRAME;
}

uint32_t view_program_frame(const struct view *view, uint32_t id)
{
	const struct profile *profile = view->profile;
	uint32_t in_exit = NO_FRAME;

	for (struct shown_stack stack = whole_stack_of(view, id); stack.count;) {
		uint32_t frame = pop_frame(view, &stack);
		const struct profile_dso *dso = profile_dso_of(profile, frame);

		if (!dso->kernel && !is_c_library(dso->name))
			return frame;
		if (dso->kernel &&
		    g_str_equal(profile_function_of(profile, frame)->plain_name, "do_exit"))
			in_exit = frame;
	}
	return in_exit;
}

static bool *match_functions(const struct profile *profile, const GRegex *pattern)
{
	bool *matches = g_new(bool, profile->functions.count + 1);

	for (size_t i = 0; i < profile->functions.count; i++)
		matches[i] =
			g_regex_match(pattern, profile->functions.items[i].plain_name, 0, NULL);
	return matches;
}

static uint32_t *skip_callees(const struct view *view)
{
	const struct profile *profile = view->profile;
	g_autofree bool *matches = match_functions(profile, view->filter.ignored_callers);
	uint32_t *leaves = g_new(uint32_t, profile->entries.count + 1);

	for (uint32_t id = 0; id < profile->entries.count; id++) {
		leaves[id] = profile->entries.items[id].stack;
		for (struct shown_stack stack = whole_stack_of(view, id); stack.count;) {
			uint32_t node = stack.leaf;

			if (matches[profile->frames.items[pop_frame(view, &stack)].function])
				leaves[id] = node;
		}
	}
	return leaves;
}

void view_describe(const struct view *view, uint32_t id, struct view_entry *ret)
{
	const struct profile *profile = view->profile;
	const struct profile_entry *entry = &profile->entries.items[id];
	const struct profile_origin *origin = &profile->origins.items[entry->origin];
	const struct profile_execution *execution = &profile->executions.items[entry->execution];
	const struct stacks *stacks = profile->stacks;
	bool apart = execution->entity && !view->filter.irq_in_task;

	*ret = (struct view_entry){
		.id = id,
		.event = origin->event,
		.amount = { entry->samples, entry->period },
		.comm = apart ? execution->entity : origin->comm,
		.pid = apart ? -1 : origin->pid,
		.tid = apart ? -1 : origin->tid,
		.cpu = origin->cpu,
		.context = execution->context,
		.irq = execution->irq,
		.leaf = stacks_outer_frame(stacks, stacks_at(stacks, leaf_of(view, id))->site),
		.other = origin->detail.site == NO_SITE ?
				 NO_FRAME :
				 stacks_outer_frame(stacks, origin->detail.site),
		.origin = origin,
	};
}

static bool lists(GHashTable *names, const char *name)
{
	return !names || g_hash_table_contains(names, name);
}

bool view_filter_keeps_dso(const struct view_filter *filter, const struct profile_dso *dso)
{
	return lists(filter->dsos, dso->name) || lists(filter->dsos, dso->path);
}

static bool function_passes(const struct view *view, const struct profile_function *function)
{
	const struct view_filter *filter = &view->filter;

	return view_filter_keeps_dso(filter, &view->profile->dsos.items[function->dso]) &&
	       (lists(filter->symbols, function->name) ||
		lists(filter->symbols, function->plain_name)) &&
	       (!filter->symbol_part || strstr(function->name, filter->symbol_part)) &&
	       (!filter->named_only || function->naming == NAMED);
}

static bool *test_frames(const struct view *view)
{
	const struct view_filter *filter = &view->filter;
	const struct profile *profile = view->profile;

	if (!filter->dsos && !filter->symbols && !filter->symbol_part && !filter->named_only)
		return NULL;
	bool *passes = g_new(bool, profile->frames.count + 1);

	for (uint32_t frame = 0; frame < profile->frames.count; frame++)
		passes[frame] = function_passes(view, profile_function_of(profile, frame));
	return passes;
}

// An interrupt belongs to no cgroup that it hits.
static bool is_in_cgroups(const struct view *view, const struct view_entry *entry)
{
	const struct profile_labels *labels = view_labels(view, entry);

	return entry->comm == entry->origin->comm &&
	       (lists(view->filter.cgroups, labels->cgroup ?: "unknown") ||
		lists(view->filter.cgroups, labels->unit ?: "unknown"));
}

static bool is_of_idle_thread(const struct view *view, const struct view_entry *entry)
{
	GHashTable *idle = view->profile->idle_threads;

	return entry->comm == entry->origin->comm &&
	       (entry->origin->task_flags & TASK_IDLE ||
		(g_hash_table_size(idle) &&
		 g_hash_table_contains(idle, GINT_TO_POINTER(entry->tid))));
}

bool view_is_idle(const struct view *view, const struct view_entry *entry)
{
	return entry->origin->facts.idle_task || is_of_idle_thread(view, entry);
}

static bool passes_task(const struct view *view, const struct view_entry *entry)
{
	const struct view_filter *filter = &view->filter;

	return (!filter->one_thread || entry->tid == filter->tid) &&
	       (!filter->precisions || filter->precisions >> entry->origin->precision & 1) &&
	       lists(filter->comms, entry->comm) &&
	       (!filter->cgroups || is_in_cgroups(view, entry)) &&
	       (!view->stack_passes || view->stack_passes[entry->id]) &&
	       (!filter->needs_parent || view_parent(view, entry->id) != NO_FRAME);
}

// The selection went by the task that was hit, whose id an interrupt does not keep.
static bool is_selected_for_its_victim(const struct view *view, const struct view_entry *entry)
{
	const struct selection *selection = &view->profile->options.selection;

	return entry->pid != entry->origin->pid && (selection->pids.count || selection->tids.count);
}

static bool has_passing_caller(const struct view *view, uint32_t id, struct frame_list *stack)
{
	view_stack(view, id, stack);
	vec_for_each(frame, stack) {
		if (view->frame_passes[*frame])
			return true;
	}
	return false;
}

enum fate {
	REMOVED,
	ONLY_IN_CALLERS,
	KEPT
};

static enum fate sift(struct view *view, const struct view_entry *entry, struct frame_list *stack)
{
	const struct view_filter *filter = &view->filter;
	struct view_event *event = &view->events[entry->event];
	unsigned int contexts = (filter->contexts ? filter->contexts : CONTEXTS_ALL) &
				~(filter->no_irq ? CONTEXTS_IRQ : 0);

	if (is_of_idle_thread(view, entry))
		amount_add(&event->of_idle_threads, entry->amount);
	if (filter->exclude_idle && view_is_idle(view, entry)) {
		amount_add(&event->removed_idle, entry->amount);
	} else if (!(contexts & CONTEXT_BIT(entry->context))) {
		amount_add(&event->removed_by_context, entry->amount);
	} else if (is_selected_for_its_victim(view, entry)) {
		amount_add(&event->removed_interrupts, entry->amount);
	} else if (!passes_task(view, entry)) {
		amount_add(&event->removed_by_name, entry->amount);
		if (filter->comms && entry->comm != entry->origin->comm &&
		    lists(filter->comms, entry->origin->comm))
			event->interrupts_of_comms += entry->amount.samples;
	} else if (!view_keeps_frame(view, entry->leaf)) {
		amount_add(&event->removed_by_name, entry->amount);
		if (filter->in_callers && has_passing_caller(view, entry->id, stack)) {
			amount_add(&event->only_in_callers, entry->amount);
			return ONLY_IN_CALLERS;
		}
	} else {
		amount_add(&event->kept, entry->amount);
		amount_add(&event->contexts[entry->context], entry->amount);
		event->precisions[entry->origin->precision] += entry->amount.samples;
		view->leaf_samples[entry->leaf] += entry->amount.samples;
		if (entry->context == CONTEXT_UNKNOWN && entry->origin->facts.has_kernel_chain)
			event->unknown_with_chain += entry->amount.samples;
		return KEPT;
	}
	return REMOVED;
}

static void list_by_event(struct view *view, const uint8_t *fates)
{
	const struct profile *profile = view->profile;
	uint32_t count = 0;

	for (struct view_event *event = view->events; event < view->events + profile->event_count;
	     event++) {
		event->first_id = count;
		count += event->id_count;
		event->id_count = 0;
	}
	view->ids = g_new(uint32_t, count + 1);
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		struct view_event *event =
			&view->events[profile->origins.items[profile->entries.items[id].origin]
					      .event];

		if (fates[id] != REMOVED)
			view->ids[event->first_id + event->id_count++] = id;
	}
}

struct view *view_create(const struct profile *profile, const struct view_filter *filter)
{
	struct view *view = g_new(struct view, 1);

	*view = (struct view){ .profile = profile,
			       .filter = *filter,
			       .events = g_new0(struct view_event, profile->event_count),
			       .leaf_samples = g_new0(uint64_t, profile->frames.count),
			       .kept = g_new(bool, profile->entries.count) };
	g_autofree uint8_t *fates = g_new(uint8_t, profile->entries.count);
	struct frame_list stack = { 0 };

	view->frame_passes = test_frames(view);
	view->topology = features_topology(&profile->recording->features);
	view->host = text_clean(features_string(&profile->recording->features, FEATURE_HOSTNAME) ?:
					"unknown");
	if (filter->ignored_callers)
		view->leaves = skip_callees(view);
	if (filter->stack)
		view->stack_passes = stack_pattern_test(view);
	if (filter->parent)
		view->is_parent = match_functions(profile, filter->parent);
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		struct view_entry entry;

		view_describe(view, id, &entry);
		fates[id] = sift(view, &entry, &stack);
		view->kept[id] = fates[id] == KEPT;
		view->events[entry.event].id_count += fates[id] != REMOVED;
	}
	list_by_event(view, fates);
	vec_free(&stack);
	return view;
}

void view_destroy(struct view *view)
{
	if (!view)
		return;
	g_free(view->events);
	g_free(view->leaf_samples);
	g_free(view->kept);
	g_free(view->frame_passes);
	g_free(view->is_parent);
	g_free(view->leaves);
	g_free(view->stack_passes);
	vec_free(&view->topology);
	g_free(view->ids);
	g_free(view->host);
	g_free(view);
}

bool view_shows_event(const struct view *view, uint32_t event)
{
	const struct profile_event *described = &view->profile->events[event];

	return described->whole == event &&
	       (described->quality.taken || !event_is_dummy(described->attr));
}

uint32_t view_main_event(const struct view *view)
{
	for (uint32_t event = 0; event < view->profile->event_count; event++) {
		if (view->events[event].kept.samples)
			return event;
	}
	return 0;
}

bool view_entry(const struct view *view, uint32_t id, struct view_entry *ret)
{
	if (view->kept[id])
		view_describe(view, id, ret);
	return view->kept[id];
}

static inline void append_site(const struct stacks *stacks, uint32_t site, size_t sites_left,
			       struct frame_list *list)
{
	struct frame_range range = stacks->site_frames.items[site];

	// The caller has made room for one frame a site.
	if (G_UNLIKELY(range.count > 1))
		vec_reserve(list, range.count + sites_left);
	list->items[list->count++] = range.first;
	for (uint32_t i = 1; G_UNLIKELY(i < range.count); i++)
		list->items[list->count++] = range.first + i;
}

void view_stack(const struct view *view, uint32_t id, struct frame_list *ret)
{
	const struct stacks *stacks = view->profile->stacks;
	struct shown_stack stack = view_shown_stack(view, id);
	struct frame_list list = { ret->items, 0, ret->capacity };

	vec_reserve(&list, stack.count + 1);
	for (; stack.count; stack.count--) {
		append_site(stacks, stacks_at(stacks, stack.leaf)->site, stack.count, &list);
		stack.leaf = stacks_at(stacks, stack.leaf)->parent;
	}
	if (stack.is_cut)
		append_site(stacks, stacks->truncated_site, 0, &list);
	*ret = list;
}

void view_prefetch_stacks(const struct view *view, const struct profile_sample *samples,
			  size_t count)
{
	uint32_t nodes[PREFETCHED_STACKS];

	count = MIN(count, PREFETCHED_STACKS);
	for (size_t i = 0; i < count; i++)
		nodes[i] = leaf_of(view, samples[i].entry);
	for (int level = 0; level < PREFETCHED_LEVELS; level++) {
		for (size_t i = 0; i < count; i++)
			nodes[i] = ((const volatile struct stack_node *)stacks_at(
					    view->profile->stacks, nodes[i]))
					   ->parent;
	}
}
