// A store's segment. An input is its two sections as they are before compression, with the size of
// the second in front.
#include <zstd.h>

#include "base/cursor.h"
#include "base/out.h"
#include "present/summary.h"
#include "store/segment.h"

static void put_section(struct out *out, struct cursor section)
{
	size_t room = ZSTD_compressBound(cursor_left(&section));
	g_autofree void *packed = g_malloc(room);
	size_t size = ZSTD_compress(packed, room, section.pos, cursor_left(&section), 1);

	out_leb128(out, size);
	out_bytes(out, packed, size);
}

static GBytes *wrap(struct cursor tables, struct cursor rows)
{
	AUTO(out_discard) struct out out = OUT_MEMORY;

	out_bytes(&out, SEGMENT_MAGIC "\1host\0", sizeof(SEGMENT_MAGIC "\1host\0"));
	put_section(&out, tables);
	put_section(&out, rows);
	uint64_t checksum = XXH3_64bits(out.data, out.size);

	out_bytes(&out, &checksum, sizeof(checksum));
	return g_bytes_new(out.data, out.size);
}

static void show(const struct aggregate *aggregate, size_t choice)
{
	struct profile_options options = { .callers = true,
					   .inlines = choice & 1,
					   .keep_samples = true,
					   .wall = choice & 2,
					   .time_quantum = choice & 4 ? NSEC_PER_SEC : 0 };
	AUTO(recording_closep) struct recording *description = aggregate_describe(aggregate, NULL);
	AUTO(profile_destroyp) struct profile *profile = NULL;
	struct frame_list stack = { 0 };

	error_free(profile_from_aggregate(aggregate, NULL, description, &options, &profile));
	if (!profile)
		return;
	AUTO(view_destroyp) struct view *view = view_create(profile, &(struct view_filter){ 0 });

	view_for_each(entry, view)
		view_stack(view, entry.id, &stack);
	vec_free(&stack);
	g_free(quality_line(view));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct store_query query = { .until = UINT64_MAX,
				     .keeps_sources = true,
				     .keeps_cgroups = true };
	AUTO(aggregate_destroyp)
	struct aggregate *aggregate = aggregate_create(true), *again = aggregate_create(true);
	struct cursor in = cursor_of(data, size), rows;
	uint16_t rows_size;

	if (!cursor_u16(&in, &rows_size) || !cursor_slice(&in, rows_size, &rows))
		return 0;
	g_autoptr(GBytes) segment = wrap(in, rows), encoded = NULL;
	AUTO(error_freep)
	struct error *err = segment_decode(segment, &query, SEGMENT_ALL, aggregate);

	if (err || !aggregate->events.count)
		return 0;
	show(aggregate, size);
	// A merge writes again what it has read.
	err = segment_encode(aggregate, 1, &encoded) ?:
		      segment_decode(encoded, &query, SEGMENT_ALL, again);
	if (err || again->entries.count != aggregate->entries.count)
		abort();
	return 0;
}
