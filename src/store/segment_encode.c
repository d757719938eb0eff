// Large tables are written a column at a time, which compresses far better.
#include <zstd.h>

#include "base/out.h"
#include "store/segment.h"

struct encoder {
	const struct aggregate *aggregate;
	SET(const char *) texts;
	struct out tables;
};

static void put_string(struct out *out, const char *text)
{
	out_bytes(out, text, strlen(text) + 1);
}

static void put_text(struct encoder *encoder, const char *text)
{
	out_leb128(&encoder->tables, text ? set_intern(&encoder->texts, &text) + 1 : 0);
}

static void put_item(struct encoder *encoder, const struct aggregate_column *column,
		     const void *item)
{
	for (; column->name; column++) {
		if (column->is_text)
			put_text(encoder, COLUMN_TEXT(column, item));
		else
			out_leb128(&encoder->tables, COLUMN_NUMBER(column, item));
	}
}

static void put_intervals(struct encoder *encoder)
{
	const struct aggregate *aggregate = encoder->aggregate;
	struct out *out = &encoder->tables;
	uint64_t time = 0;

	out_leb128(out, aggregate->intervals.count);
	vec_for_each(interval, &aggregate->intervals) {
		out_leb128(out, interval->moment.time - time);
		time = interval->moment.time;
		out_leb128(out, time - interval->start);
		out_leb128(out, interval->end - time);
		out_leb128(out, interval->covered_ns);
		out_leb128(out, interval->dropped_ns);
		out_leb128(out, interval->dropped_samples);
	}
}

static uint32_t interval_at(const struct aggregate *aggregate, uint64_t time)
{
	struct aggregate_moment moment = { aggregate->intervals.items->moment.source, time };

	return set_find(&aggregate->intervals, &moment);
}

static void put_measures(struct encoder *encoder)
{
	const struct aggregate *aggregate = encoder->aggregate;
	uint64_t interval = 0;

	out_leb128(&encoder->tables, aggregate->measures.count);
	vec_for_each(measure, &aggregate->measures) {
		out_leb128(&encoder->tables,
			   interval_at(aggregate, measure->key.moment.time) - interval);
		interval = interval_at(aggregate, measure->key.moment.time);
		put_text(encoder, measure->key.kind);
		put_text(encoder, measure->key.subject);
		put_text(encoder, measure->key.name);
		out_bytes(&encoder->tables, &measure->value, sizeof(measure->value));
	}
}

static void put_names(struct encoder *encoder)
{
	const struct aggregate *aggregate = encoder->aggregate;

	out_leb128(&encoder->tables, aggregate->events.count);
	vec_for_each(event, &aggregate->events)
		put_item(encoder, event_columns, event);
	out_leb128(&encoder->tables, aggregate->frames.count);
	vec_for_each(frame, &aggregate->frames)
		put_item(encoder, frame_columns, frame);
	out_leb128(&encoder->tables, aggregate->origins.count);
	vec_for_each(origin, &aggregate->origins) {
		put_item(encoder, origin_columns, origin);
		put_text(encoder, origin->labels.cgroup);
	}
}

// Each with its size first. Frees them.
static void put_columns(struct out *out, struct out *columns, size_t count)
{
	for (struct out *column = columns; column < columns + count; column++) {
		out_leb128(out, column->size);
		out_bytes(out, column->data, column->size);
		out_discard(column);
	}
}

static void put_nodes(const struct aggregate *aggregate, struct out *out)
{
	struct out columns[] = { OUT_MEMORY, OUT_MEMORY };

	for (uint32_t id = 0; id < aggregate->nodes.count; id++) {
		struct aggregate_node node = aggregate->nodes.items[id];

		out_leb128(&columns[0], node.parent == AGGREGATE_ROOT ? 0 : id - node.parent);
		out_leb128(&columns[1], node.frame);
	}
	out_leb128(out, aggregate->nodes.count);
	put_columns(out, columns, ARRAY_LEN(columns));
}

static void put_entries(const struct aggregate *aggregate, struct out *out)
{
	struct out columns[] = { OUT_MEMORY, OUT_MEMORY, OUT_MEMORY, OUT_MEMORY };
	g_autofree uint64_t *usual = g_new0(uint64_t, aggregate->origins.count + 1);
	uint64_t newest = 0;

	vec_for_each(entry, &aggregate->entries) {
		uint64_t node = entry->key.node;

		out_leb128(&columns[0], entry->key.origin);
		// Most entries come with a node of their own, a little past all before it.
		out_leb128(&columns[1], node >= newest ? (node - newest) << 1 : node << 1 | 1);
		newest = MAX(newest, node);
		out_leb128(&columns[2], entry->samples);
		out_leb128(&columns[3],
			   period_pack(&usual[entry->key.origin], entry->samples, entry->period));
	}
	out_leb128(out, aggregate->entries.count);
	put_columns(out, columns, ARRAY_LEN(columns));
}

static int by_time(const void *left, const void *right)
{
	const struct aggregate_row *a = left, *b = right;

	return COMPARE(a->key.time, b->key.time) ?: COMPARE(a->key.entry, b->key.entry);
}

// A single interval's rows are the entries themselves.
static void put_rows(const struct aggregate *aggregate, struct out *out)
{
	size_t count = aggregate->intervals.count > 1 ? aggregate->rows.count : 0;
	g_autofree struct aggregate_row *rows =
		g_memdup2(aggregate->rows.items, count * sizeof(*rows));
	g_autofree uint64_t *usual = g_new0(uint64_t, aggregate->origins.count + 1);
	struct out columns[] = { OUT_MEMORY, OUT_MEMORY, OUT_MEMORY, OUT_MEMORY };

	if (count)
		qsort(rows, count, sizeof(*rows), by_time);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && rows[end].key.time == rows[first].key.time;
		     end++) {
			const struct aggregate_row *row = &rows[end];
			uint32_t origin = aggregate->entries.items[row->key.entry].key.origin;

			out_leb128(&columns[1],
				   row->key.entry - (end > first ? row[-1].key.entry : 0));
			out_leb128(&columns[2], row->samples);
			out_leb128(&columns[3],
				   period_pack(&usual[origin], row->samples, row->period));
		}
		out_leb128(&columns[0], interval_at(aggregate, rows[first].key.time));
		out_leb128(&columns[0], end - first);
	}
	put_columns(out, columns, ARRAY_LEN(columns));
}

static struct error *put_section(struct out *out, const struct out *section, int level)
{
	if (section->size > SEGMENT_LARGEST_SECTION)
		return error_advise(error_new("these samples are too many for one segment"),
				    "store a shorter time at once");
	size_t room = ZSTD_compressBound(section->size);
	g_autofree void *packed = g_malloc(room);
	size_t size = ZSTD_compress(packed, room, section->data, section->size, level);

	if (ZSTD_isError(size))
		return error_new("compress a segment: %s", ZSTD_getErrorName(size));
	out_leb128(out, size);
	out_bytes(out, packed, size);
	return NULL;
}

static void put_header(struct out *out, const struct profile_source *source)
{
	out_text(out, SEGMENT_MAGIC);
	out_leb128(out, SEGMENT_VERSION);
	put_string(out, source->host);
	for (const char **label = source->labels; *label; label++)
		put_string(out, *label);
	put_string(out, "");
}

struct error *segment_encode(const struct aggregate *aggregate, int level, GBytes **ret)
{
	struct encoder encoder = { aggregate, .tables = OUT_MEMORY };
	AUTO(out_discard) struct out out = OUT_MEMORY, first = OUT_MEMORY, rows = OUT_MEMORY;

	put_intervals(&encoder);
	put_measures(&encoder);
	put_names(&encoder);
	put_nodes(aggregate, &encoder.tables);
	put_entries(aggregate, &encoder.tables);
	put_rows(aggregate, &rows);
	vec_for_each(text, &encoder.texts)
		put_string(&first, *text);
	put_string(&first, "");
	out_bytes(&first, encoder.tables.data, encoder.tables.size);
	out_discard(&encoder.tables);
	set_free(&encoder.texts);

	put_header(&out, aggregate->intervals.items->moment.source);
	struct error *err = put_section(&out, &first, level) ?: put_section(&out, &rows, level);
	uint64_t checksum = XXH3_64bits(out.data, out.size);

	out_bytes(&out, &checksum, sizeof(checksum));
	if (!err)
		*ret = g_bytes_new(out.data, out.size);
	return err;
}
