#include "perfdata/record_stream.h"

#include <inttypes.h>

#include "base/io.h"
#include "base/progress.h"
#include "perfdata/deferred.h"
#include "perfdata/description.h"
#include "perfdata/event_index.h"
#include "perfdata/file_header.h"
#include "perfdata/framing.h"
#include "perfdata/growth.h"
#include "perfdata/record_index.h"
#include "perfdata/spool.h"

enum {
	WINDOW_SIZE = 8 << 20,
	CHUNKS_IN_A_WINDOW = 32,
	FIRST_WINDOWS = 3,
	// A large machine has large rounds.
	MOST_HELD = 256 << 20,
	// A larger one may well be damage, and what that spoils is known only at the end.
	LARGEST_AWAITED_PAYLOAD = 16 << 20,
};

// Takes the next run of plain records from `bytes`. False if none starts there.
static bool add_chunk(struct record_stream *stream, GBytes *bytes, size_t *used, bool is_heap)
{
	size_t left = g_bytes_get_size(bytes) - *used;
	const uint8_t *start = left ? (const uint8_t *)g_bytes_get_data(bytes, NULL) + *used : NULL;
	size_t size = left ? record_index_run(stream->recording, start, left,
					      stream->window_size / CHUNKS_IN_A_WINDOW,
					      &stream->side_records) :
			     0;

	if (!size)
		return false;
	vec_push(&stream->chunks,
		 (struct record_chunk){ start, size, stream->position, g_bytes_ref(bytes),
					is_heap ? size + sizeof(struct record_chunk) : 0 });
	stream->heap_size += vec_last(&stream->chunks)->heap_size;
	stream->position += size;
	*used += size;
	return true;
}

static struct error *add_chunks(struct record_stream *stream, GBytes *bytes)
{
	for (size_t used = 0; add_chunk(stream, bytes, &used, true);) {
		if (growth_exceeds(LIMIT_OF_SIDE_RECORDS, stream->input.size,
				   stream->recording->side_record_bytes))
			return growth_error(LIMIT_OF_SIDE_RECORDS);
	}
	return NULL;
}

// Or until the deadline, if there is one.
static struct error *await_record(struct record_stream *stream, uint64_t deadline)
{
	struct input *input = &stream->input;
	struct error *err = NULL;

	while (!err && input->is_arriving) {
		struct record_frame frame = frame_at(input_data(input), input_left(input));

		if (frame.state == FRAME_WHOLE ||
		    (stream->is_impatient = deadline && !input_await(input, deadline)))
			break;
		err = frame.state == FRAME_BROKEN || frame.payload_size > LARGEST_AWAITED_PAYLOAD ?
			      input_want_all(input) :
			      input_want(input, MAX(input_left(input) + 1, frame.payload_size));
	}
	return err;
}

// Into the spool, if there is one.
static struct error *read_some(struct record_stream *stream, uint64_t deadline, struct spool *spool)
{
	struct input *input = &stream->input;
	g_autoptr(GBytes) plain = NULL;
	struct error *err = await_record(stream, deadline);

	if (err || stream->is_impatient)
		return err;
	if (!input_left(input)) {
		rebuild_end_part(&stream->rebuild);
		stream->has_ended = !input_next_part(input);
		return NULL;
	}
	if (!spool && add_chunk(stream, input->bytes, &input->used, input->is_heap))
		return NULL;
	if ((err = rebuild_some(&stream->rebuild, input, &plain)) || !g_bytes_get_size(plain))
		return err;
	return spool ? spool_write(spool, g_bytes_get_data(plain, NULL), g_bytes_get_size(plain)) :
		       add_chunks(stream, plain);
}

static struct error *read_window(struct record_stream *stream, size_t size)
{
	uint64_t full = stream->heap_size + size,
		 deadline = clock_ns(CLOCK_MONOTONIC) + stream->patience_ns;
	struct error *err = NULL;

	stream->is_impatient = false;
	while (!err && !stream->has_ended && !stream->is_impatient && stream->heap_size < full) {
		// A pipe's description is whole at its first sample.
		bool may_stop =
			stream->patience_ns && stream->recording->record_counts[PERF_RECORD_SAMPLE];

		err = read_some(stream, may_stop ? deadline : 0, NULL);
	}
	return err;
}

static struct error *read_rest(struct record_stream *stream)
{
	const struct input *input = &stream->input;
	AUTO(progress_end)
	struct progress progress =
		progress_start(input->is_heap ? NULL : "Unpacking", input_left(input));
	AUTO(spool_clear) struct spool spool = { 0 };
	g_autoptr(GBytes) rest = NULL;
	struct error *err = NULL;

	stream->is_impatient = false;
	while (!stream->has_ended && !(err = read_some(stream, 0, &spool)))
		progress_update(&progress, progress.total - MIN(progress.total, input_left(input)));
	return err ?: spool_finish(&spool, &rest) ?: add_chunks(stream, rest);
}

static void describe_end(struct record_stream *stream)
{
	struct recording *recording = stream->recording;
	struct notes *notes = &recording->notes;

	if (stream->rebuild.skipped_bytes)
		recording_note_damage(recording,
				      "%" PRIu64
				      " bytes among its records are damaged, and were skipped",
				      stream->rebuild.skipped_bytes);
	if (stream->rebuild.cut)
		recording_note_damage(recording, "it is cut short in the middle of a record");
	// Nothing else shows that a pipe ended between two records.
	if (recording->storage.pipe && notes->present && !notes->run.finished)
		recording_note_damage(recording, "its recorder did not finish it");
	notes_sort_reads(notes);
	if (notes->trailer->len && !recording->trailer)
		recording->trailer = g_bytes_new(notes->trailer->data, notes->trailer->len);
}

// Adds what the new side records say to the recording.
static struct error *describe(struct record_stream *stream)
{
	struct recording *recording = stream->recording;
	record_list fresh = { 0 };
	struct error *err;

	vec_reserve(&stream->side_records, 0);
	fresh.items = stream->side_records.items + stream->described;
	fresh.count = stream->side_records.count - stream->described;
	stream->described = stream->side_records.count;
	recording->storage.size = stream->input.size;
	recording->storage.compressed = stream->rebuild.compressed;
	if (recording->index) {
		description_read_late_records(recording, &fresh);
	} else {
		if ((err = description_read_records(recording, &fresh)))
			return err;
		recording->index = event_index_create(recording->events, recording->event_count);
		description_name_events(recording, &fresh);
		recording->architecture = find_architecture(recording, &fresh);
		notes_init(&recording->notes, recording->event_count);
	}
	vec_for_each(record, &fresh)
		notes_apply(&recording->notes, *record);
	if (stream->has_ended)
		describe_end(stream);
	return NULL;
}

static struct error *name_input(const struct record_stream *stream, struct error *err)
{
	const char *path = stream->recording->path;

	return error_wrap(err, "cannot read %s", g_str_equal(path, "-") ? "standard input" : path);
}

struct error *record_stream_read_all(struct record_stream *stream)
{
	return stream->has_ended ? NULL : name_input(stream, read_rest(stream) ?: describe(stream));
}

struct error *record_stream_read_more(struct record_stream *stream)
{
	if (stream->has_ended)
		return NULL;
	if (stream->heap_size > MOST_HELD)
		return record_stream_read_all(stream);
	return name_input(stream, read_window(stream, stream->window_size) ?: describe(stream));
}

static void free_chunks(struct record_stream *stream)
{
	vec_for_each(chunk, &stream->chunks)
		g_bytes_unref(chunk->owner);
	vec_free(&stream->chunks);
	vec_free(&stream->side_records);
}

static struct error *join_deferred_chains(struct record_stream *stream)
{
	struct recording *recording = stream->recording, counts = *recording;
	g_autoptr(GBytes) joined = NULL;
	struct error *err = deferred_chains_join(stream, &joined);

	if (err)
		return err;
	free_chunks(stream);
	stream->position = 0;
	for (size_t used = 0; add_chunk(stream, joined, &used, false);)
		continue;
	*recording = counts;
	return NULL;
}

static bool defers_chains(const struct recording *recording)
{
	bool defers = recording->record_counts[RECORD_CALLCHAIN_DEFERRED];

	for (size_t i = 0; i < recording->event_count; i++)
		defers |= recording->events[i].attr_bytes[ATTR_DEFER_CALLCHAIN_BYTE] &
			  ATTR_DEFER_CALLCHAIN;
	return defers;
}

static struct error *start_reading(struct record_stream *stream)
{
	struct recording *recording = stream->recording;
	bool is_folder = stream->input.parts.length;
	struct error *err = file_header_read(recording, &stream->input) ?:
				    read_window(stream, FIRST_WINDOWS * stream->window_size);

	recording->storage.modified = stream->input.modified;
	// Only the ends of rounds settle an order, and each file of a folder has its own.
	if (!err && !stream->has_ended && !stream->is_impatient &&
	    (is_folder || !recording->record_counts[RECORD_FINISHED_ROUND]))
		err = read_rest(stream);
	if (err || (err = describe(stream)))
		return err;
	// A deferred callchain may come any time later.
	if (!stream->has_ended && (defers_chains(recording) || !recording_is_timed(recording)))
		err = read_rest(stream) ?: describe(stream);
	return err || !defers_chains(recording) ? err : join_deferred_chains(stream);
}

static struct record_stream *stream_create(const char *path)
{
	struct record_stream *stream = g_new0(struct record_stream, 1);

	stream->recording = g_atomic_rc_box_new0(struct recording);
	stream->recording->path = g_strdup(path);
	stream->window_size = WINDOW_SIZE;
	return stream;
}

// `err` is that of opening the input.
static struct error *stream_start(struct record_stream *stream, struct error *err,
				  struct record_stream **ret)
{
	if (!(err = name_input(stream, err ?: start_reading(stream)))) {
		*ret = stream;
		return NULL;
	}

	record_stream_close(stream);
	return err;
}

struct error *record_stream_open(const char *path, uint64_t patience_ns, struct record_stream **ret)
{
	struct record_stream *stream = stream_create(path);

	stream->patience_ns = patience_ns;
	return stream_start(stream, input_open(&stream->input, path), ret);
}

struct error *record_stream_open_fd(int fd, const char *path, struct record_stream **ret)
{
	struct record_stream *stream = stream_create(path);

	return stream_start(stream, input_open_fd(&stream->input, fd), ret);
}

struct error *record_stream_open_bytes(GBytes *bytes, size_t window_size,
				       struct record_stream **ret)
{
	struct record_stream *stream = stream_create("memory");

	input_open_bytes(&stream->input, bytes);
	stream->window_size = MAX(window_size ?: WINDOW_SIZE, CHUNKS_IN_A_WINDOW);
	stream->input.is_heap = window_size;
	return stream_start(stream, NULL, ret);
}

void record_stream_close(struct record_stream *stream)
{
	if (!stream)
		return;
	free_chunks(stream);
	rebuild_clear(&stream->rebuild);
	input_close(&stream->input);
	recording_close(stream->recording);
	g_free(stream);
}

static int compare_position(const void *position, const void *item)
{
	const struct record_chunk *chunk = item;
	uint64_t wanted = *(const uint64_t *)position;

	return wanted < chunk->position ? -1 : wanted - chunk->position >= chunk->size;
}

const struct perf_event_header *record_stream_at(const struct record_stream *stream,
						 uint64_t position)
{
	const struct record_chunk *chunk =
		bsearch(&position, stream->chunks.items, stream->chunks.count, sizeof(*chunk),
			compare_position);

	return (const void *)(chunk->data + (position - chunk->position));
}
