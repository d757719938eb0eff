#include "capture/flight.h"

#include <zstd.h>

#include "base/io.h"
#include "capture/synthesize.h"

enum {
	SLICES = 10, // At least.
	USUAL_MOST_BYTES = 256 << 20,
	PIECE_BYTES = 1 << 20,
	USUAL_MOST_TRIGGERED = 10,
};

struct slice {
	GPtrArray *pieces; // GBytes of whole records, compressed.
	size_t size;
	uint64_t began_at; // On the monotonic clock.
	uint64_t start_time, end_time;
	struct note_tallies *tallies; // By event.
};

struct flight {
	struct sink sink;
	const struct capture_options *options;
	const struct recording *description;
	struct binaries *pool;
	ZSTD_CCtx *compressor;

	struct tasks
		*tasks; // As of the oldest slice's start. They need no past, so all is at time 0.
	GByteArray *header; // The notes that hold for the whole run.
	struct notes notes; // Of the open slice, which is the last.
	GQueue slices;
	GByteArray *unpacked; // The open slice's latest records.
	size_t size;
	bool is_cramped; // A slice has expired for want of room.
	GQueue dumps;	 // The paths of those that may be deleted.
	uint64_t encoded[RECORD_MAX_SIZE / sizeof(uint64_t)];
};

static void open_slice(struct flight *flight)
{
	struct slice *slice = g_new(struct slice, 1);

	*slice = (struct slice){ g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
				 .began_at = clock_ns(CLOCK_MONOTONIC),
				 .start_time = flight->notes.run.end_time };
	g_queue_push_tail(&flight->slices, slice);
	notes_clear(&flight->notes);
	notes_init(&flight->notes, flight->description->event_count);
}

static void slice_destroy(void *item)
{
	struct slice *slice = item;

	g_ptr_array_unref(slice->pieces);
	g_free(slice->tallies);
	g_free(slice);
}

static void pack(struct flight *flight)
{
	struct slice *slice = g_queue_peek_tail(&flight->slices);
	size_t room = ZSTD_compressBound(flight->unpacked->len);
	g_autofree void *packed = g_malloc(room);
	size_t size = ZSTD_compressCCtx(flight->compressor, packed, room, flight->unpacked->data,
					flight->unpacked->len, 1);

	g_assert(!ZSTD_isError(size)); // With that room, only memory can lack.
	g_ptr_array_add(slice->pieces, g_bytes_new(packed, size));
	slice->size += size;
	flight->size += size;
	g_byte_array_set_size(flight->unpacked, 0);
}

static GByteArray *unpack(GBytes *piece)
{
	size_t size;
	const void *packed = g_bytes_get_data(piece, &size);
	GByteArray *records = g_byte_array_set_size(g_byte_array_new(),
						    (guint)ZSTD_getFrameContentSize(packed, size));

	size = ZSTD_decompress(records->data, records->len, packed, size);
	g_assert(size == records->len);
	return records;
}

static void take_records(struct sink *sink, const void *records, size_t size)
{
	struct flight *flight = (struct flight *)sink;
	static const char *const lasting[] = { "settings", "counter", "notice", NULL };
	static const char *const summed[] = { "run", "tallies", NULL };

	FOR_EACH_RECORD(record, records, size) {
		const char *note = note_kind_name(record);

		if (note && g_strv_contains(summed, note))
			notes_apply(&flight->notes, record);
		else
			g_byte_array_append(note && g_strv_contains(lasting, note) ?
						    flight->header :
						    flight->unpacked,
					    (const void *)record, record->size);
	}
	if (flight->unpacked->len >= PIECE_BYTES)
		pack(flight);
}

static bool take_sample(struct sink *sink, size_t event, const struct perf_sample *sample,
			const struct task_state *task)
{
	struct flight *flight = (struct flight *)sink;
	size_t size =
		sample_encode(&flight->description->events[event].attr, sample, flight->encoded);

	take_records(sink, flight->encoded, size);
	return size;
}

struct flight *flight_create(const struct capture_options *options,
			     const struct recording *description, struct binaries *pool)
{
	struct flight *flight = g_new(struct flight, 1);

	*flight = (struct flight){ { take_sample, take_records },
				   options,
				   description,
				   pool,
				   ZSTD_createCCtx(),
				   tasks_create(NULL),
				   g_byte_array_new(),
				   .unpacked = g_byte_array_new() };
	tasks_keep_records(flight->tasks);
	notes_init(&flight->notes, description->event_count);
	open_slice(flight);
	return flight;
}

void flight_destroy(struct flight *flight)
{
	if (!flight)
		return;
	ZSTD_freeCCtx(flight->compressor);
	tasks_destroy(flight->tasks);
	g_byte_array_unref(flight->header);
	g_byte_array_unref(flight->unpacked);
	notes_clear(&flight->notes);
	g_queue_clear_full(&flight->slices, slice_destroy);
	g_queue_clear_full(&flight->dumps, g_free);
	g_free(flight);
}

struct sink *flight_sink(struct flight *flight)
{
	return &flight->sink;
}

static void expire_oldest(struct flight *flight)
{
	struct slice *slice = g_queue_pop_head(&flight->slices);

	for (guint i = 0; i < slice->pieces->len; i++) {
		g_autoptr(GByteArray) records = unpack(slice->pieces->pdata[i]);

		FOR_EACH_RECORD(record, records->data, records->len)
			tasks_apply(flight->tasks, record, 0);
	}
	tasks_forget(flight->tasks, 1);
	flight->size -= slice->size;
	slice_destroy(slice);
}

void flight_end_preamble(struct flight *flight)
{
	pack(flight);
	expire_oldest(flight);
	open_slice(flight);
}

uint64_t flight_slice_ns(const struct retention *retention)
{
	return CLAMP(retention->length_ns / SLICES, 100 * NSEC_PER_MSEC, NSEC_PER_SEC);
}

static uint64_t age_of(const struct slice *slice)
{
	return clock_ns(CLOCK_MONOTONIC) - slice->began_at;
}

void flight_cut(struct flight *flight)
{
	const struct retention *retention = &flight->options->output.retention;
	struct slice *slice = g_queue_peek_tail(&flight->slices);

	pack(flight);
	slice->tallies = g_memdup2(flight->notes.tallies,
				   flight->notes.event_count * sizeof(*slice->tallies));
	slice->start_time = slice->start_time ?: flight->notes.run.start_time;
	slice->end_time = flight->notes.run.end_time;
	while (flight->slices.length > 1) {
		bool is_old = age_of(g_queue_peek_nth(&flight->slices, 1)) >= retention->length_ns;

		if (!is_old && flight->size <= (retention->most_bytes ?: USUAL_MOST_BYTES))
			break;
		flight->is_cramped |= !is_old;
		expire_oldest(flight);
	}
	open_slice(flight);
}

static void add_tallies(struct note_tallies *sum, const struct note_tallies *more)
{
	for (enum tally tally = 0; tally < TALLY_COUNT; tally++) {
		bool is_since_the_start = tally == TALLY_ENABLED_NS || tally == TALLY_RUNNING_NS;

		sum->counts[tally] =
			more->counts[tally] + (is_since_the_start ? 0 : sum->counts[tally]);
	}
}

static void note_ending(struct flight *flight, GByteArray *out)
{
	const struct slice *first = g_queue_peek_head(&flight->slices);
	const struct slice *last = flight->slices.tail->prev->data;
	struct note_run run = { first->start_time, last->end_time, age_of(first),
				.finished = true };
	uint64_t most_bytes = flight->options->output.retention.most_bytes ?: USUAL_MOST_BYTES;

	for (size_t event = 0; event < flight->description->event_count; event++) {
		struct note_tallies sum = { 0 };

		for (const GList *link = flight->slices.head; link->next; link = link->next)
			add_tallies(&sum, &((const struct slice *)link->data)->tallies[event]);
		note_encode_tallies(out, event, &sum);
	}
	note_encode_run(out, &run);
	if (flight->is_cramped && run.wall_ns < flight->options->output.retention.length_ns) {
		g_autofree char *size = g_format_size_full(most_bytes, G_FORMAT_SIZE_IEC_UNITS);
		g_autofree char *line = g_strdup_printf(
			"only the last %.1f s fitted in %s; raise --keep-size or lower -F",
			(double)run.wall_ns / NSEC_PER_SEC, size);

		note_encode_notice(out, line);
		if (flight->options->notify)
			flight->options->notify(flight->options->context, line);
	}
}

struct error *flight_write_out(struct flight *flight, struct output *output)
{
	g_autoptr(GByteArray) existing = g_byte_array_new(), ending = g_byte_array_new();
	struct sink *sink = output_sink(output);

	tasks_snapshot(flight->tasks, flight->description->events, existing);
	if (flight->options->request.cgroups)
		synthesize_cgroups(existing, flight->description->events);
	note_ending(flight, ending);
	sink_take_all(sink, existing);
	struct error *err = output_end_preamble(output);

	sink->take_records(sink, flight->header->data, flight->header->len);
	for (const GList *link = flight->slices.head; link && !err; link = link->next) {
		const GPtrArray *pieces = ((const struct slice *)link->data)->pieces;

		for (guint i = 0; i < pieces->len; i++) {
			g_autoptr(GByteArray) records = unpack(pieces->pdata[i]);

			sink_take_all(sink, records);
		}
	}
	sink_take_all(sink, ending);
	return err				    ?:
		       output_commit(output, false) ?:
		       output_publish(output)	    ?:
						      output_finish(output);
}

struct error *flight_dump(struct flight *flight, bool is_triggered)
{
	struct capture_options options = *flight->options;
	g_autofree char *path = name_with_time(options.output.path);
	uint64_t most = options.output.rotation.max_files;
	struct output *output = NULL;

	options.output.path = path;
	options.output.timestamp_name = false;
	struct error *err =
		output_create(&options, flight->description, flight->pool, NULL, &output) ?:
			flight_write_out(flight, output);

	output_destroy(output);
	if (err || !(most || is_triggered))
		return err;
	g_queue_push_tail(&flight->dumps, TAKE(path));
	if (flight->dumps.length > (most ?: USUAL_MOST_TRIGGERED)) {
		g_autofree char *oldest = g_queue_pop_head(&flight->dumps);

		unlink(oldest);
	}
	return NULL;
}
