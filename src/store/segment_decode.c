#include <errno.h>
#include <inttypes.h>
#include <zstd.h>

#include "base/cursor.h"
#include "store/segment.h"

typedef VEC(uint32_t) id_list;

// The lists turn the segment's numbers into the aggregate's.
struct segment_decoder {
	struct aggregate *aggregate;
	const struct store_query *query;
	const struct profile_source *source;
	struct cursor in;
	bool is_malformed; // Reads then give zeros, which ends every loop.

	VEC(const char *) texts;
	VEC(uint64_t) times; // By interval.
	size_t selected;     // Of those.
	id_list frames, origins, nodes, entries;
	id_list entry_origins; // The segment's own numbers.
};

static void decoder_clear(struct segment_decoder *decoder)
{
	vec_free(&decoder->texts);
	vec_free(&decoder->times);
	vec_free(&decoder->frames);
	vec_free(&decoder->origins);
	vec_free(&decoder->nodes);
	vec_free(&decoder->entries);
	vec_free(&decoder->entry_origins);
}

static inline uint64_t take_from(struct segment_decoder *decoder, struct cursor *in)
{
	uint64_t number = 0;

	decoder->is_malformed |= !cursor_leb128(in, &number);
	return number;
}

static uint64_t take(struct segment_decoder *decoder)
{
	return take_from(decoder, &decoder->in);
}

static inline bool is_below(struct segment_decoder *decoder, uint64_t number, uint64_t limit)
{
	decoder->is_malformed |= number >= limit;
	return !decoder->is_malformed;
}

#define FOR_EACH_ITEM(decoder) \
	for (uint64_t left_ = take(decoder); left_ && !(decoder)->is_malformed; left_--)

static const char *take_text(struct segment_decoder *decoder)
{
	uint64_t number = take(decoder);

	return number && is_below(decoder, number - 1, decoder->texts.count) ?
		       decoder->texts.items[number - 1] :
		       NULL;
}

// NULL after the last of a list.
static const char *take_listed(struct segment_decoder *decoder)
{
	const char *text = "";

	decoder->is_malformed |= !cursor_string(&decoder->in, &text);
	return *text ? text : NULL;
}

static void take_item(struct segment_decoder *decoder, const struct aggregate_column *column,
		      void *item)
{
	for (; column->name; column++) {
		if (column->is_text)
			COLUMN_TEXT(column, item) = take_text(decoder);
		else
			COLUMN_NUMBER(column, item) = take(decoder);
	}
}

static void take_columns(struct segment_decoder *decoder, struct cursor *columns, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		columns[i] = (struct cursor){ 0 };
		decoder->is_malformed |= !cursor_slice(&decoder->in, take(decoder), &columns[i]);
	}
}

static void take_intervals(struct segment_decoder *decoder)
{
	uint64_t time = 0;

	FOR_EACH_ITEM(decoder) {
		struct aggregate_interval interval = { { decoder->source, time += take(decoder) } };

		interval.start = time - take(decoder);
		interval.end = time + take(decoder);
		interval.longest_ns = interval.end - interval.start;
		interval.covered_ns = take(decoder);
		interval.dropped_ns = take(decoder);
		interval.dropped_samples = take(decoder);
		decoder->is_malformed |= interval.start > time || interval.end < time;
		vec_push(&decoder->times, time);
		if (store_query_holds(decoder->query, time)) {
			aggregate_add_interval(decoder->aggregate, interval);
			decoder->selected++;
		}
	}
}

static const struct profile_source *kept_source(const struct segment_decoder *decoder)
{
	return decoder->query->keeps_sources ? decoder->source : NULL;
}

static void take_measures(struct segment_decoder *decoder)
{
	uint64_t interval = 0;

	FOR_EACH_ITEM(decoder) {
		struct aggregate_measure_key key = { { kept_source(decoder) } };
		double value = 0;

		interval += take(decoder);
		key.kind = take_text(decoder);
		key.subject = take_text(decoder);
		key.name = take_text(decoder);
		decoder->is_malformed |= !cursor_copy(&decoder->in, sizeof(value), &value);
		if (!is_below(decoder, interval, decoder->times.count))
			return;
		key.moment.time = decoder->times.items[interval];
		if (store_query_holds(decoder->query, key.moment.time))
			aggregate_add_measure(decoder->aggregate, key, value);
	}
}

static void take_names(struct segment_decoder *decoder)
{
	struct aggregate *aggregate = decoder->aggregate;

	FOR_EACH_ITEM(decoder) {
		struct aggregate_event event = { 0 };

		take_item(decoder, event_columns, &event);
		aggregate_add_event(aggregate, &event);
	}
	FOR_EACH_ITEM(decoder) {
		struct aggregate_frame frame = { 0 };

		take_item(decoder, frame_columns, &frame);
		vec_push(&decoder->frames, set_intern(&aggregate->frames, &frame));
	}
	FOR_EACH_ITEM(decoder) {
		struct aggregate_origin origin = { .labels.source = kept_source(decoder) };

		take_item(decoder, origin_columns, &origin);
		const char *cgroup = take_text(decoder);

		origin.labels.cgroup = decoder->query->keeps_cgroups ? cgroup : NULL;
		vec_push(&decoder->origins, set_intern(&aggregate->origins, &origin));
	}
}

static void take_nodes(struct segment_decoder *decoder)
{
	uint64_t count = take(decoder);
	struct cursor columns[2];

	take_columns(decoder, columns, ARRAY_LEN(columns));
	for (uint64_t id = 0; id < count; id++) {
		uint64_t back = take_from(decoder, &columns[0]),
			 frame = take_from(decoder, &columns[1]);

		if (!is_below(decoder, back, id + 1) ||
		    !is_below(decoder, frame, decoder->frames.count))
			return;
		vec_push(&decoder->nodes,
			 aggregate_node(decoder->aggregate,
					back ? decoder->nodes.items[id - back] : AGGREGATE_ROOT,
					decoder->frames.items[frame]));
	}
}

static bool needs_rows(const struct segment_decoder *decoder)
{
	return decoder->times.count > 1 &&
	       (decoder->aggregate->keeps_times || decoder->selected < decoder->times.count);
}

static void take_entries(struct segment_decoder *decoder)
{
	g_autofree uint64_t *usual = g_new0(uint64_t, decoder->origins.count + 1);
	uint64_t count = take(decoder), newest = 0;
	struct cursor columns[4];

	take_columns(decoder, columns, ARRAY_LEN(columns));
	for (uint64_t id = 0; id < count; id++) {
		uint64_t origin = take_from(decoder, &columns[0]),
			 node = take_from(decoder, &columns[1]);
		struct aggregate_row row = { { *decoder->times.items },
					     take_from(decoder, &columns[2]) };

		node = (node >> 1) + (node & 1 ? 0 : newest);
		newest = MAX(newest, node);
		if (!is_below(decoder, origin, decoder->origins.count) ||
		    !is_below(decoder, node, decoder->nodes.count))
			return;
		row.period =
			period_unpack(&usual[origin], row.samples, take_from(decoder, &columns[3]));
		row.key.entry = aggregate_entry(decoder->aggregate, decoder->origins.items[origin],
						decoder->nodes.items[node]);
		vec_push(&decoder->entries, (uint32_t)row.key.entry);
		vec_push(&decoder->entry_origins, (uint32_t)origin);
		if (!needs_rows(decoder))
			aggregate_add_samples(decoder->aggregate, row);
	}
}

static void take_rows(struct segment_decoder *decoder)
{
	g_autofree uint64_t *usual = g_new0(uint64_t, decoder->origins.count + 1);
	struct cursor columns[4];

	take_columns(decoder, columns, ARRAY_LEN(columns));
	while (cursor_left(&columns[0]) && !decoder->is_malformed) {
		uint64_t interval = take_from(decoder, &columns[0]), entry = 0;

		for (uint64_t left = take_from(decoder, &columns[0]); left; left--) {
			entry += take_from(decoder, &columns[1]);
			if (!is_below(decoder, interval, decoder->times.count) ||
			    !is_below(decoder, entry, decoder->entries.count))
				return;
			struct aggregate_row row = { { decoder->times.items[interval],
						       decoder->entries.items[entry] },
						     take_from(decoder, &columns[2]) };

			row.period = period_unpack(&usual[decoder->entry_origins.items[entry]],
						   row.samples, take_from(decoder, &columns[3]));
			if (store_query_holds(decoder->query, row.key.time))
				aggregate_add_samples(decoder->aggregate, row);
		}
	}
}

// Makes it the decoder's input. Returns its bytes, for g_free().
static void *open_section(struct segment_decoder *decoder, struct cursor packed)
{
	unsigned long long size = ZSTD_getFrameContentSize(packed.pos, cursor_left(&packed));
	void *bytes = size <= SEGMENT_LARGEST_SECTION ? g_malloc(size + 1) : NULL;

	decoder->is_malformed |=
		!bytes || ZSTD_decompress(bytes, size, packed.pos, cursor_left(&packed)) != size;
	decoder->in = cursor_of(bytes, decoder->is_malformed ? 0 : size);
	return bytes;
}

static void take_sections(struct segment_decoder *decoder, enum segment_part part)
{
	struct cursor sections[2];

	take_columns(decoder, sections, ARRAY_LEN(sections));
	G_GNUC_UNUSED g_autofree void *tables = open_section(decoder, sections[0]);

	for (const char *text; (text = take_listed(decoder));)
		vec_push(&decoder->texts,
			 part == SEGMENT_ALL ? aggregate_text(decoder->aggregate, text) : NULL);
	take_intervals(decoder);
	if (part == SEGMENT_INTERVALS || !decoder->selected)
		return;
	take_measures(decoder);
	take_names(decoder);
	take_nodes(decoder);
	take_entries(decoder);
	if (!needs_rows(decoder))
		return;
	G_GNUC_UNUSED g_autofree void *rows = open_section(decoder, sections[1]);

	take_rows(decoder);
}

static void take_source(struct segment_decoder *decoder)
{
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	const char *host = take_listed(decoder);

	for (const char *label; (label = take_listed(decoder));)
		g_ptr_array_add(labels, (void *)label);
	g_ptr_array_add(labels, NULL);
	decoder->source =
		aggregate_source(decoder->aggregate, host, (const char *const *)labels->pdata);
}

static bool passes_checksum(struct cursor *whole)
{
	uint64_t checksum;

	if (cursor_left(whole) < strlen(SEGMENT_MAGIC) + sizeof(checksum))
		return false;
	whole->end -= sizeof(checksum);
	memcpy(&checksum, whole->end, sizeof(checksum));
	return checksum == XXH3_64bits(whole->pos, cursor_left(whole)) &&
	       !memcmp(whole->pos, SEGMENT_MAGIC, strlen(SEGMENT_MAGIC));
}

struct error *segment_decode(GBytes *segment, const struct store_query *query,
			     enum segment_part part, struct aggregate *aggregate)
{
	AUTO(decoder_clear)
	struct segment_decoder decoder = { aggregate, query, .in = cursor_of_bytes(segment) };

	if (!passes_checksum(&decoder.in)) {
		struct error *err = error_new("it is damaged");

		err->errnum = EIO;
		return err;
	}
	cursor_skip(&decoder.in, strlen(SEGMENT_MAGIC));
	uint64_t version = take(&decoder);

	if (version > SEGMENT_VERSION)
		return error_advise(error_new("it has format version %" PRIu64, version),
				    "read it with a later cleanperf");
	take_source(&decoder);
	if (store_query_matches(query, decoder.source))
		take_sections(&decoder, part);
	return decoder.is_malformed ?
		       error_advise(error_new("it is malformed"), "move it out of the store") :
		       NULL;
}
