// Adds a profile to an aggregate.
#include "binary/binary.h"
#include "profile/aggregate/measures.h"
#include "profile/stacks.h"
#include "sample/wait.h"

struct adding {
	struct aggregate *aggregate;
	const struct profile *profile;
	const struct aggregate_addition *addition;
	uint32_t *frames,
		*nodes; // One more than the aggregate's id of each of the profile's, or 0.
	node_list path;
	SET(struct known_origin {
		struct origin_ids {
			uint32_t origin, execution;
		} ids;
		uint32_t id_plus_one;
	}) origins;
};

static const char *own(const struct adding *adding, const char *text)
{
	return aggregate_text(adding->aggregate, text);
}

static const char *own_linker_name(const struct adding *adding, const char *name)
{
	g_autoptr(GString) text = g_string_new(name);

	g_string_replace(text, (char[]){ CODE_NAME_ORIGIN_MARK, 0 }, AGGREGATE_ORIGIN_MARK, 0);
	return own(adding, text->str);
}

static struct aggregate_frame describe_frame(const struct adding *adding, uint32_t id)
{
	const struct profile_frame *frame = &adding->profile->frames.items[id];
	const struct profile_function *function = profile_function_of(adding->profile, id);
	const struct profile_dso *dso = profile_dso_of(adding->profile, id);
	struct binary_id build =
		dso->binary ? binary_build_id(dso->binary) : (struct binary_id){ 0 };
	bool is_unnamed =
		function->naming == NAMED_BY_RANGE || function->naming == NAMED_BY_ADDRESS;
	struct aggregate_frame ret = {
		.function = own(adding, function->plain_name),
		.linker_name = own_linker_name(adding, function->linker_name),
		.binary = own(adding, dso->name),
		.path = own(adding, dso->path),
		.build_id = build.size ? own(adding, binary_id_format(&build).hex) : NULL,
		.why_unnamed = is_unnamed ? own(adding, profile_why_unnamed(dso)) : NULL,
		// The kernel lies elsewhere on each boot.
		.place = dso->kernel && function->start ? frame->size : function->start,
		.traits = (dso->kernel ? FRAME_KERNEL : 0) |
			  (function->inlined ? FRAME_INLINED : 0) |
			  (uint64_t)function->naming << FRAME_NAMING_SHIFT,
	};

	if (adding->aggregate->keeps_detail) {
		ret.file = own(adding, frame->file);
		ret.line = frame->line;
		ret.offset = frame->offset;
		ret.address = frame->address;
		ret.start = frame->start;
		ret.size = frame->size;
	}
	return ret;
}

static uint32_t add_site(struct adding *adding, uint32_t node, uint32_t site)
{
	struct frame_range range = adding->profile->stacks->site_frames.items[site];

	for (uint32_t id = range.first + range.count; id-- > range.first;) {
		if (!adding->frames[id]) {
			struct aggregate_frame frame = describe_frame(adding, id);

			adding->frames[id] = set_intern(&adding->aggregate->frames, &frame) + 1;
		}
		node = aggregate_node(adding->aggregate, node, adding->frames[id] - 1);
	}
	return node;
}

static uint32_t add_stack(struct adding *adding, const struct profile_entry *entry)
{
	const struct profile *profile = adding->profile;
	const struct stacks *stacks = profile->stacks;

	if (!profile->events[profile->origins.items[entry->origin].part].has_callers)
		return add_site(adding, AGGREGATE_ROOT, stacks_at(stacks, entry->stack)->site);
	uint32_t node =
		stacks_list_unmapped(stacks, entry->stack, adding->nodes, &adding->path) - 1;

	for (size_t i = adding->path.count; i--;) {
		node = add_site(adding, node, stacks_at(stacks, adding->path.items[i])->site);
		adding->nodes[adding->path.items[i]] = node + 1;
	}
	return node;
}

static struct profile_labels describe_labels(const struct adding *adding,
					     struct profile_labels labels)
{
	labels.source = adding->addition->source;
	labels.unit = NULL;
	labels.time = labels.wait_reason = 0;
	labels.waker = own(adding, labels.waker);
	labels.cgroup = own(adding, labels.cgroup);
	labels.command_line = own(adding, labels.command_line);
	for (struct field_value *field = labels.fields; field < labels.fields + PROFILE_MOST_FIELDS;
	     field++)
		field->text = field->text ? own(adding, field->text) ?: "" : NULL;
	return labels;
}

static struct aggregate_origin describe_origin(const struct adding *adding,
					       const struct profile_entry *entry)
{
	const struct profile *profile = adding->profile;
	const struct profile_origin *origin = &profile->origins.items[entry->origin];
	const struct profile_execution *execution = &profile->executions.items[entry->execution];
	const struct profile_labels *labels = &profile->labels.items[origin->labels];
	bool is_idle = g_hash_table_contains(profile->idle_threads, GINT_TO_POINTER(origin->tid));
	struct aggregate_origin ret = {
		.event = own(adding, profile->events[origin->part].name),
		.comm = own(adding, origin->comm),
		.context = own(adding, context_name(execution->context)),
		.irq = own(adding, execution->irq),
		.own_frames = execution->own_sites,
		.traits = (origin->facts.idle_task ? ORIGIN_IDLE_TASK : 0) |
			  (is_idle ? ORIGIN_IDLE_THREAD : 0) |
			  (execution->is_own_softirq ? ORIGIN_OWN_SOFTIRQ : 0) |
			  (origin->marks & MARK_STACK_CUT ? ORIGIN_STACK_CUT : 0) |
			  (origin->facts.has_kernel_chain ? ORIGIN_KERNEL_CHAIN : 0) |
			  (uint64_t)origin->precision << ORIGIN_PRECISION_SHIFT,
		.labels = describe_labels(adding, *labels),
	};

	if (execution->context == CONTEXT_BLOCKED)
		ret.wait = own(adding, wait_reason_name((unsigned int)labels->wait_reason));
	if (origin->detail.site != NO_SITE) {
		uint32_t waker = stacks_outer_frame(profile->stacks, origin->detail.site);

		ret.waker_symbol = own(adding, profile_function_of(profile, waker)->name);
	}
	if (adding->aggregate->keeps_detail) {
		ret.pid = (uint32_t)origin->pid + 1U;
		ret.tid = (uint32_t)origin->tid + 1U;
		ret.cpu = (uint32_t)origin->cpu + 1U;
	}
	return ret;
}

static uint32_t add_entry(struct adding *adding, const struct profile_entry *entry)
{
	struct origin_ids ids = { entry->origin, entry->execution };
	uint32_t known = set_intern(&adding->origins, &ids);
	uint32_t *id_plus_one = &adding->origins.items[known].id_plus_one;

	if (!*id_plus_one) {
		struct aggregate_origin origin = describe_origin(adding, entry);

		*id_plus_one = set_intern(&adding->aggregate->origins, &origin) + 1;
	}
	return aggregate_entry(adding->aggregate, *id_plus_one - 1, add_stack(adding, entry));
}

// The interval that holds a time on the samples' clock.
static struct aggregate_interval interval_at(const struct adding *adding, uint64_t time)
{
	const struct aggregate_addition *addition = adding->addition;
	uint64_t quantum = adding->profile->options.time_quantum;
	struct aggregate_interval ret = { .start = addition->start, .end = addition->end };

	if (quantum && !adding->aggregate->keeps_detail) {
		uint64_t start = time - time % quantum + addition->clock_offset;

		ret.start = CLAMP(start, addition->start, addition->end);
		ret.end = CLAMP(start + quantum, addition->start, addition->end);
	}
	ret.covered_ns = ret.longest_ns = ret.end - ret.start;
	ret.moment = (struct aggregate_moment){ addition->source, ret.start + ret.covered_ns / 2 };
	return ret;
}

static void add_samples(struct adding *adding)
{
	const struct profile *profile = adding->profile;
	struct aggregate *aggregate = adding->aggregate;
	g_autofree uint32_t *ids = g_new(uint32_t, profile->entries.count + 1);
	bool by_sample = profile->options.keep_samples && aggregate->keeps_detail;

	for (size_t i = 0; i < profile->entries.count; i++) {
		const struct profile_entry *entry = &profile->entries.items[i];
		uint64_t time =
			profile->labels.items[profile->origins.items[entry->origin].labels].time;

		ids[i] = add_entry(adding, entry);
		if (!aggregate->keeps_detail)
			time = interval_at(adding, time).moment.time;
		if (!by_sample)
			aggregate_add_samples(aggregate, (struct aggregate_row){ { time, ids[i] },
										 entry->samples,
										 entry->period });
	}
	for (size_t i = 0; by_sample && i < profile->samples.count; i++) {
		const struct profile_sample *sample = &profile->samples.items[i];

		aggregate_add_samples(aggregate,
				      (struct aggregate_row){ { sample->time, ids[sample->entry] },
							      1,
							      sample->period });
	}
}

static void add_events(struct adding *adding)
{
	for (size_t i = 0; i < adding->profile->event_count; i++) {
		const struct profile_event *event = &adding->profile->events[i];
		const struct perf_event_attr *attr = event->attr;
		uint64_t traits = (event->has_callers ? EVENT_HAS_STACKS : 0) |
				  (attr->exclude_user ? EVENT_WITHOUT_USER : 0) |
				  (attr->exclude_kernel ? EVENT_WITHOUT_KERNEL : 0) |
				  (uint64_t)attr->precise_ip << EVENT_PRECISION_SHIFT;

		if (!event_is_dummy(attr) || !i)
			aggregate_add_event(adding->aggregate,
					    &(struct aggregate_event){ own(adding, event->name), i,
								       attr->type, attr->config,
								       traits });
	}
}

static void add_counter(struct adding *adding, const struct counter_series *series)
{
	struct aggregate_measure_key key = { .kind = own(adding,
							 series->snapshot ? "level" : "counter"),
					     own(adding, series->name),
					     own(adding, series->unit) };

	vec_for_each(interval, &series->intervals) {
		double seconds = (double)(interval->end - interval->start) / NSEC_PER_SEC;

		key.moment = interval_at(adding, interval->end).moment;
		aggregate_add_measure(adding->aggregate, key,
				      interval->value * (series->snapshot ? seconds : 1));
	}
}

void aggregate_add_profile(struct aggregate *aggregate, const struct profile *profile,
			   const struct aggregate_addition *addition)
{
	struct adding adding = { aggregate, profile, addition,
				 g_new0(uint32_t, profile->frames.count + 1),
				 g_new0(uint32_t, profile->stacks->nodes.count) };
	struct aggregate_interval interval =
		interval_at(&adding, addition->start - addition->clock_offset);

	add_events(&adding);
	add_samples(&adding);
	measures_of_profile(aggregate, profile, interval.moment);
	for (size_t i = 0; i < profile->counter_count; i++)
		add_counter(&adding, &profile->counters[i]);
	aggregate_add_interval(aggregate, interval);
	while (interval.end < addition->end) {
		interval = interval_at(&adding, interval.end - addition->clock_offset);
		aggregate_add_interval(aggregate, interval);
	}
	set_free(&adding.origins);
	g_free(adding.frames);
	g_free(adding.nodes);
	vec_free(&adding.path);
}
