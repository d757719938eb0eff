// Makes a profile of an aggregate, or of one host's part. Its cost follows that part.
#include "binary/binary.h"
#include "profile/aggregate/measures.h"
#include "profile/builder.h"
#include "profile/unit_name.h"
#include "sample/wait.h"

// A small tree can stand for far more frames than an export could write.
#define MOST_FRAMES_IN_STACKS (UINT64_C(1) << 29)
// Above it, a function's `start` has its build.
#define BUILD_SHIFT 40

// Frames at one address: `frame`, inlined into those of the site `outer`, or else NO_SITE.
struct site_frames {
	uint32_t frame, outer;
};

struct restoring {
	const struct aggregate *aggregate;
	struct profile *profile;
	GHashTable *events;	       // One more than their index, by the aggregate's name.
	SET(struct site_frames) sites; // As the profile numbers them, less the first.
	uint32_t *nodes; // The profile's for each of the aggregate's, or STACK_ROOT until it is
			 // needed.
	uint64_t frames_in_stacks;
	struct restored_origin {
		bool is_known;
		uint32_t id, execution;
	} * origins;
	node_list path;
};

static bool has_too_many_frames(const struct restoring *restoring)
{
	return restoring->frames_in_stacks > MOST_FRAMES_IN_STACKS ||
	       restoring->profile->frames.count > MOST_FRAMES_IN_STACKS / 32;
}

static const char *restore_linker_name(struct profile *profile, const char *name)
{
	if (!name || !strstr(name, AGGREGATE_ORIGIN_MARK))
		return name;
	g_autoptr(GString) text = g_string_new(name);

	g_string_replace(text, AGGREGATE_ORIGIN_MARK, (char[]){ CODE_NAME_ORIGIN_MARK, 0 }, 1);
	return g_string_chunk_insert_const(profile->builder->strings, text->str);
}

static uint32_t intern_function(struct profile *profile, const struct aggregate_frame *frame)
{
	struct profile_dso dso;

	memset(&dso, 0, sizeof(dso)); // Its padding is part of the key.
	dso.name = frame->binary ?: "[unknown]";
	dso.path = frame->path ?: dso.name;
	dso.kernel = frame->traits & FRAME_KERNEL;
	uint64_t build = g_str_hash(frame->build_id ?: "");
	struct profile_function function = {
		.plain_name = frame->function ?: "[unknown]",
		.linker_name = restore_linker_name(profile, frame->linker_name),
		.start = build << BUILD_SHIFT | frame->place % (UINT64_C(1) << BUILD_SHIFT),
		.dso = profile_intern_dso(profile, &dso),
		.naming = frame->traits >> FRAME_NAMING_SHIFT & 3,
		.inlined = !!(frame->traits & FRAME_INLINED),
	};

	if (frame->why_unnamed)
		profile->dsos.items[function.dso].why_unnamed = frame->why_unnamed;
	return profile_intern_function(profile, &function);
}

static void push_frame(struct profile *profile, const struct aggregate_frame *frame, uint32_t first)
{
	uint32_t function = intern_function(profile, frame), id = (uint32_t)profile->frames.count;

	profile->functions.items[function].frame = id;
	vec_push(&profile->frames, (struct profile_frame){ .function = function,
							   .line = (uint32_t)frame->line,
							   .file = frame->file,
							   .offset = frame->offset,
							   .address = frame->address,
							   .start = frame->start,
							   .size = frame->size,
							   .inner_count = id - first });
}

static uint32_t close_site(struct profile *profile, uint32_t first)
{
	vec_push(&profile->stacks->site_frames,
		 (struct frame_range){ first, (uint32_t)profile->frames.count - first });
	return (uint32_t)profile->stacks->site_frames.count - 1;
}

// For what is no frame of the aggregate's.
static uint32_t add_site_named(struct profile *profile, const char *name)
{
	uint32_t first = (uint32_t)profile->frames.count;

	push_frame(profile,
		   &(struct aggregate_frame){ name, .traits = NAMED_BY_US << FRAME_NAMING_SHIFT },
		   first);
	return close_site(profile, first);
}

static uint32_t intern_site(struct restoring *restoring, struct site_frames frames)
{
	struct profile *profile = restoring->profile;
	uint32_t id = set_intern(&restoring->sites, &frames),
		 first = (uint32_t)profile->frames.count;

	if (id + 1 < profile->stacks->site_frames.count)
		return id + 1;
	for (;; frames = restoring->sites.items[frames.outer - 1]) {
		push_frame(profile, &restoring->aggregate->frames.items[frames.frame], first);
		if (frames.outer == NO_SITE)
			return close_site(profile, first);
	}
}

static void restore_node(struct restoring *restoring, uint32_t id)
{
	struct profile *profile = restoring->profile;
	struct aggregate_node node = restoring->aggregate->nodes.items[id];
	uint32_t above = node.parent == AGGREGATE_ROOT ? STACK_ROOT : restoring->nodes[node.parent];
	struct stack_node outer = *stacks_at(profile->stacks, above);
	bool is_inlined = above != STACK_ROOT &&
			  restoring->aggregate->frames.items[node.frame].traits & FRAME_INLINED;

	if (is_inlined && (!profile->options.inlines || has_too_many_frames(restoring))) {
		restoring->nodes[id] = above;
		return;
	}
	uint32_t site = intern_site(
		restoring, (struct site_frames){ node.frame, is_inlined ? outer.site : NO_SITE });
	uint32_t caller = is_inlined ? outer.parent : above;

	restoring->nodes[id] =
		stacks_child(profile->stacks, profile->options.callers ? caller : STACK_ROOT, site);
}

static uint32_t restore_stack(struct restoring *restoring, uint32_t leaf)
{
	for (uint32_t id = leaf; id != AGGREGATE_ROOT && !restoring->nodes[id];
	     id = restoring->aggregate->nodes.items[id].parent)
		vec_push(&restoring->path, id);
	while (restoring->path.count)
		restore_node(restoring, restoring->path.items[--restoring->path.count]);
	struct stack_node *node = &restoring->profile->stacks->nodes.items[restoring->nodes[leaf]];

	if (node->first_entry == INDEX_ABSENT) {
		node->first_entry = (uint32_t)restoring->profile->entries.count;
		restoring->frames_in_stacks += node->depth;
	}
	return restoring->nodes[leaf];
}

static uint32_t restore_execution(struct profile *profile, const struct aggregate_origin *origin)
{
	struct execution found = { CONTEXT_UNKNOWN,
				   .own_frames = CLAMP(origin->own_frames, 1, UINT16_MAX),
				   .is_own_softirq = origin->traits & ORIGIN_OWN_SOFTIRQ };

	for (enum context context = 0; context < CONTEXT_COUNT; context++)
		found.context =
			g_strcmp0(context_name(context), origin->context) ? found.context : context;
	if (context_is_irq(found.context)) {
		found.irq = origin->irq ?: "unknown";
		found.irq_size = strlen(found.irq);
	}
	return intern_execution(profile, found);
}

static uint32_t restore_labels(struct profile *profile, const struct aggregate_origin *origin)
{
	struct profile_labels labels = origin->labels;
	g_autofree char *unit = labels.cgroup ? unit_name_of(labels.cgroup) : NULL;

	labels.unit = unit ? g_string_chunk_insert_const(profile->builder->strings, unit) : NULL;
	for (unsigned int reason = 0; origin->wait && reason < WAIT_REASON_COUNT; reason++) {
		if (g_str_equal(wait_reason_name(reason), origin->wait))
			labels.wait_reason = reason;
	}
	return set_intern(&profile->labels, &labels);
}

// False for one of an event that the aggregate does not describe.
static bool restore_origin(struct restoring *restoring, uint32_t id)
{
	const struct aggregate_origin *from = &restoring->aggregate->origins.items[id];
	struct profile *profile = restoring->profile;
	size_t event =
		GPOINTER_TO_SIZE(g_hash_table_lookup(restoring->events, from->event ?: "unknown"));

	if (!event--)
		return false;
	struct profile_origin origin = {
		.comm = from->comm ?: "",
		.pid = (int32_t)(from->pid - 1),
		.tid = (int32_t)(from->tid - 1),
		.cpu = (int32_t)(from->cpu - 1),
		.event = profile->events[event].whole,
		.part = (uint16_t)event,
		.facts = { .idle_task = from->traits & ORIGIN_IDLE_TASK,
			   .has_kernel_chain = from->traits & ORIGIN_KERNEL_CHAIN },
		.marks = from->traits & ORIGIN_STACK_CUT ? MARK_STACK_CUT : 0,
		.precision = (uint8_t)MIN(from->traits >> ORIGIN_PRECISION_SHIFT & 3, IP_EXACT),
		.task_flags = from->traits & ORIGIN_IDLE_THREAD ? TASK_IDLE : 0,
		.detail.site = NO_SITE,
		.labels = restore_labels(profile, from),
	};

	if (from->waker_symbol) {
		origin.detail.site = add_site_named(profile, from->waker_symbol);
		set_intern(&restoring->sites,
			   (&(struct site_frames){ NO_FRAME, origin.detail.site }));
	}
	restoring->origins[id] = (struct restored_origin){ true, intern_origin(profile, origin),
							   restore_execution(profile, from) };
	return true;
}

static uint32_t origin_at(struct profile *profile, uint32_t id, uint64_t time)
{
	struct profile_origin origin = profile->origins.items[id];
	struct profile_labels labels = profile->labels.items[origin.labels];

	labels.time = time - time % profile->options.time_quantum;
	origin.labels = set_intern(&profile->labels, &labels);
	return intern_origin(profile, origin);
}

// Like stacks and origins may differ in their context, so no entry is looked up.
static uint32_t add_entry(struct restoring *restoring, struct aggregate_row row)
{
	struct aggregate_entry_key key = restoring->aggregate->entries.items[row.key.entry].key;
	const struct restored_origin *origin = &restoring->origins[key.origin];
	struct profile *profile = restoring->profile;

	if (has_too_many_frames(restoring) ||
	    (!origin->is_known && !restore_origin(restoring, key.origin))) {
		profile->unreadable_records += row.samples;
		return INDEX_ABSENT;
	}
	vec_push(&profile->entries,
		 (struct profile_entry){ profile->options.time_quantum ?
						 origin_at(profile, origin->id, row.key.time) :
						 origin->id,
					 restore_stack(restoring, key.node), row.samples,
					 row.period, origin->execution });
	return (uint32_t)profile->entries.count - 1;
}

static void add_total(struct restoring *restoring, uint32_t id, uint32_t *ids)
{
	const struct aggregate_entry *entry = &restoring->aggregate->entries.items[id];
	uint32_t added = entry->samples ?
				 add_entry(restoring, (struct aggregate_row){ { 0, id },
									      entry->samples,
									      entry->period }) :
				 INDEX_ABSENT;

	if (ids)
		ids[id] = added;
}

static int by_time(const void *left, const void *right)
{
	const struct profile_sample *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->entry, b->entry);
}

static void add_entries(struct restoring *restoring, const struct aggregate_part *part)
{
	const struct aggregate *aggregate = restoring->aggregate;
	struct profile *profile = restoring->profile;

	if (part) {
		vec_for_each(id, &part->entries)
			add_total(restoring, *id, NULL);
		return;
	}
	g_autofree uint32_t *ids = g_new0(uint32_t, aggregate->entries.count + 1);

	for (uint32_t id = 0; !profile->options.time_quantum && id < aggregate->entries.count; id++)
		add_total(restoring, id, ids);
	vec_for_each(row, &aggregate->rows) {
		uint32_t entry = profile->options.time_quantum ? add_entry(restoring, *row) :
								 ids[row->key.entry];

		if (profile->options.keep_samples && entry != INDEX_ABSENT)
			vec_push(
				&profile->samples,
				(struct profile_sample){ row->key.time, row->period, .entry = entry,
							 (uint32_t)MIN(row->samples, UINT32_MAX) });
	}
	vec_sort(&profile->samples, by_time);
}

// One function in several builds is one row, unless a build has two that are named alike.
static void join_builds(struct profile *profile)
{
	SET(struct build_name {
		const char *plain_name, *linker_name;
		uint64_t dso, build;
	}) in_builds = { 0 },
	   ambiguous = { 0 };

	for (int is_joining = 0; is_joining < 2; is_joining++) {
		vec_for_each(function, &profile->functions) {
			struct build_name name = { function->plain_name, function->linker_name,
						   (uint64_t)function->dso << 1 |
							   function->inlined };
			struct build_name in_build = name;
			size_t count = in_builds.count;

			in_build.build = function->start >> BUILD_SHIFT;
			if (is_joining && set_find(&ambiguous, &name) == INDEX_ABSENT)
				function->start = 0;
			else if (!is_joining && set_intern(&in_builds, &in_build) < count)
				set_intern(&ambiguous, &name);
		}
	}
	set_free(&in_builds);
	set_free(&ambiguous);
}

static void measure_coverage(const struct aggregate *aggregate, const char *host,
			     struct profile *profile)
{
	struct profile_coverage *coverage = g_new0(struct profile_coverage, 1);
	SET(struct source_span {
		const struct profile_source *source;
		uint64_t first_inverted, last;
	}) spans = { 0 };
	g_autoptr(GHashTable) hosts = g_hash_table_new(NULL, NULL);

	coverage->is_stored = !aggregate->keeps_detail;
	coverage->step_ns = aggregate->step_ns;
	vec_for_each(interval, &aggregate->intervals) {
		if (!moment_is_of(&interval->moment, host))
			continue;
		uint32_t id = set_intern(&spans, &interval->moment.source);

		g_hash_table_add(hosts, (void *)interval->moment.source->host);
		spans.items[id].first_inverted =
			MAX(spans.items[id].first_inverted, ~interval->start);
		spans.items[id].last = MAX(spans.items[id].last, interval->end);
		profile->first_time = MIN(profile->first_time, interval->start);
		profile->last_time = MAX(profile->last_time, interval->end);
		coverage->covered_ns += interval->covered_ns;
		coverage->dropped_ns += interval->dropped_ns;
		coverage->dropped_samples += interval->dropped_samples;
		if (coverage->is_stored)
			coverage->resolution_ns =
				MAX(coverage->resolution_ns,
				    MAX(interval->longest_ns, aggregate->step_ns));
	}
	vec_for_each(span, &spans)
		coverage->spanned_ns += span->last - MIN(span->last, ~span->first_inverted);
	coverage->host_count = g_hash_table_size(hosts);
	profile->coverage = coverage;
	set_free(&spans);
}

struct error *profile_from_aggregate(const struct aggregate *aggregate,
				     const struct aggregate_part *part,
				     const struct recording *description,
				     const struct profile_options *options, struct profile **ret)
{
	AUTO(profile_destroyp)
	struct profile *profile = profile_create(description, NULL, NULL, options);
	g_autoptr(GHashTable) events = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree uint32_t *nodes = g_new0(uint32_t, aggregate->nodes.count + 1);
	g_autofree struct restored_origin *origins =
		g_new0(struct restored_origin, aggregate->origins.count + 1);
	struct restoring restoring = { aggregate, profile, events, .nodes = nodes,
				       .origins = origins };

	for (size_t i = 0; i < description->event_count; i++) {
		g_hash_table_insert(events, description->events[i].name, GSIZE_TO_POINTER(i + 1));
		profile->events[i].has_callers =
			options->callers && event_has_callers(description, i);
	}
	add_site_named(profile, "[truncated]");
	add_entries(&restoring, part);
	set_free(&restoring.sites);
	vec_free(&restoring.path);
	if (has_too_many_frames(&restoring))
		return error_advise(
			error_new("the distinct stacks hold too many frames for one profile"),
			"choose a shorter time, or fewer hosts");
	join_builds(profile);
	name_namesakes(profile);
	gather_counters(profile);
	measures_to_quality(aggregate, part ? part->host : NULL, profile);
	measure_coverage(aggregate, part ? part->host : NULL, profile);
	*ret = TAKE(profile);
	return NULL;
}
