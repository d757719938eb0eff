#include "profile/aggregate/aggregate.h"

#include "base/text.h"

// clang-format off
#define TEXT(type, field) { #field, offsetof(struct type, field), true }
#define NUMBER(type, field) { #field, offsetof(struct type, field), false }

const struct aggregate_column event_columns[] = {
	TEXT(aggregate_event, name),
	NUMBER(aggregate_event, position),
	NUMBER(aggregate_event, type),
	NUMBER(aggregate_event, config),
	NUMBER(aggregate_event, traits),
	{ 0 },
};

const struct aggregate_column frame_columns[] = {
	TEXT(aggregate_frame, function),
	TEXT(aggregate_frame, linker_name),
	TEXT(aggregate_frame, binary),
	TEXT(aggregate_frame, path),
	TEXT(aggregate_frame, build_id),
	TEXT(aggregate_frame, why_unnamed),
	NUMBER(aggregate_frame, place),
	NUMBER(aggregate_frame, traits),
	{ 0 },
};

const struct aggregate_column origin_columns[] = {
	TEXT(aggregate_origin, event),
	TEXT(aggregate_origin, comm),
	TEXT(aggregate_origin, context),
	TEXT(aggregate_origin, irq),
	TEXT(aggregate_origin, wait),
	{ "waker", offsetof(struct aggregate_origin, labels.waker), true },
	TEXT(aggregate_origin, waker_symbol),
	NUMBER(aggregate_origin, own_frames),
	NUMBER(aggregate_origin, traits),
	{ 0 },
};
// clang-format on

static void source_destroy(void *item)
{
	struct profile_source *source = item;

	g_free((void *)source->labels);
	g_free(source);
}

struct aggregate *aggregate_create(bool keeps_times)
{
	struct aggregate *aggregate = g_new(struct aggregate, 1);

	*aggregate = (struct aggregate){
		.keeps_times = keeps_times,
		.strings = g_string_chunk_new(1 << 16),
		.sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_destroy),
	};
	return aggregate;
}

void aggregate_destroy(struct aggregate *aggregate)
{
	if (!aggregate)
		return;
	set_free(&aggregate->events);
	set_free(&aggregate->frames);
	set_free(&aggregate->nodes);
	set_free(&aggregate->origins);
	set_free(&aggregate->entries);
	set_free(&aggregate->rows);
	set_free(&aggregate->intervals);
	set_free(&aggregate->measures);
	g_hash_table_unref(aggregate->sources);
	g_string_chunk_free(aggregate->strings);
	g_free(aggregate->damage);
	g_free(aggregate);
}

const char *aggregate_text(struct aggregate *aggregate, const char *text)
{
	g_autofree char *clean = text && *text ? text_clean(text) : NULL;

	return clean ? g_string_chunk_insert_const(aggregate->strings, clean) : NULL;
}

const char *aggregate_text_of_size(struct aggregate *aggregate, const void *text, size_t size)
{
	g_autofree char *ended = g_strndup(text, size);

	return aggregate_text(aggregate, ended);
}

const struct profile_source *aggregate_source(struct aggregate *aggregate, const char *host,
					      const char *const *labels)
{
	GPtrArray *own = g_ptr_array_new();

	for (; *labels; labels++)
		g_ptr_array_add(own, (void *)(aggregate_text(aggregate, *labels) ?: "?"));
	g_ptr_array_add(own, NULL);
	struct profile_source wanted = { aggregate_text(aggregate, host) ?: "unknown",
					 (const char **)g_ptr_array_free(own, false) };
	g_autofree char *joined = g_strjoinv("\n", (char **)wanted.labels);
	g_autofree char *key = g_strconcat(wanted.host, "\n", joined, NULL);
	struct profile_source *source = g_hash_table_lookup(aggregate->sources, key);

	if (source) {
		g_free((void *)wanted.labels);
		return source;
	}
	source = g_memdup2(&wanted, sizeof(wanted));
	g_hash_table_insert(aggregate->sources, TAKE(key), source);
	return source;
}

// Agents may differ in their flags; an event has stacks if any of them took those.
void aggregate_add_event(struct aggregate *aggregate, const struct aggregate_event *event)
{
	size_t count = aggregate->events.count;
	uint32_t id = set_intern(&aggregate->events, &event->name);
	struct aggregate_event *known = &aggregate->events.items[id];

	if (id == count)
		*known = *event;
	known->position = MIN(known->position, event->position);
	known->traits |= event->traits & EVENT_HAS_STACKS;
}

static uint64_t round_time(const struct aggregate *aggregate, uint64_t time)
{
	return aggregate->step_ns ? time - time % aggregate->step_ns : time;
}

void aggregate_add_interval(struct aggregate *aggregate, struct aggregate_interval interval)
{
	size_t count = aggregate->intervals.count;

	interval.moment.time = round_time(aggregate, interval.moment.time);
	uint32_t id = set_intern(&aggregate->intervals, &interval.moment);
	struct aggregate_interval *sum = &aggregate->intervals.items[id];

	sum->start = id == count ? interval.start : MIN(sum->start, interval.start);
	sum->end = MAX(sum->end, interval.end);
	sum->longest_ns = MAX(sum->longest_ns, interval.longest_ns);
	sum->covered_ns += interval.covered_ns;
	sum->dropped_ns += interval.dropped_ns;
	sum->dropped_samples += interval.dropped_samples;
}

void aggregate_add_measure(struct aggregate *aggregate, struct aggregate_measure_key key,
			   double value)
{
	key.moment.time = round_time(aggregate, key.moment.time);
	uint32_t id = set_intern(&aggregate->measures, &key);

	aggregate->measures.items[id].value += value;
}

void aggregate_add_samples(struct aggregate *aggregate, struct aggregate_row row)
{
	aggregate->entries.items[row.key.entry].samples += row.samples;
	aggregate->entries.items[row.key.entry].period += row.period;
	if (!aggregate->keeps_times)
		return;
	row.key.time = round_time(aggregate, row.key.time);
	uint32_t id = set_intern(&aggregate->rows, &row.key);

	aggregate->rows.items[id].samples += row.samples;
	aggregate->rows.items[id].period += row.period;
}

static void part_destroy(void *item)
{
	struct aggregate_part *part = item;

	vec_free(&part->entries);
	g_free(part);
}

static int by_host(const void *left, const void *right)
{
	const struct aggregate_part *a = *(void *const *)left, *b = *(void *const *)right;

	return strcmp(a->host, b->host);
}

GPtrArray *aggregate_split_by_host(const struct aggregate *aggregate)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func(part_destroy);
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	vec_for_each(interval, &aggregate->intervals) {
		const char *host = interval->moment.source->host;

		if (!interval->covered_ns || g_hash_table_contains(known, host))
			continue;
		struct aggregate_part *part = g_new(struct aggregate_part, 1);

		*part = (struct aggregate_part){ host };
		g_ptr_array_add(parts, part);
		g_hash_table_insert(known, (void *)host, part);
	}
	for (uint32_t id = 0; id < aggregate->entries.count; id++) {
		const struct profile_source *source =
			aggregate->origins.items[aggregate->entries.items[id].key.origin]
				.labels.source;
		struct aggregate_part *part =
			source ? g_hash_table_lookup(known, source->host) : NULL;

		if (part)
			vec_push(&part->entries, id);
	}
	g_ptr_array_sort(parts, by_host);
	return parts;
}
