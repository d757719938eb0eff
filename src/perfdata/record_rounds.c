// Which of a stream's records are settled in their order. A recorder ends each round over its rings
// with a promise: no record after the end of a round is older than one before the end of the round
// before.
#include "perfdata/append.h"

#include "perfdata/record_stream.h"

// Recorders do break that promise, by a little. So unless somebody waits for the output, a promise
// is believed only once this many windows have followed it.
#define TRAILING_WINDOWS 2

uint64_t record_stream_time_of(const struct record_stream *stream,
			       const struct perf_event_header *record)
{
	uint64_t time = recording_time_of(stream->recording, record);

	// All ones is perf's other way of saying that a record has no time. A sample is shown with
	// it.
	return time == UINT64_MAX && record->type != PERF_RECORD_SAMPLE ? 0 : time;
}

static void time_chunk(struct record_stream *stream, struct record_chunk *chunk)
{
	chunk->first_time = UINT64_MAX;
	FOR_EACH_RECORD(record, chunk->data, chunk->size) {
		uint64_t time = record_stream_time_of(stream, record);

		if (record->type == RECORD_FINISHED_ROUND) {
			stream->settled_time = stream->latest_of_round;
			stream->latest_of_round = stream->latest;
		}
		// A record that breaks the promise must not hold the others back.
		if (time && time >= stream->settled_time)
			chunk->first_time = MIN(chunk->first_time, time);
		chunk->last_time = MAX(chunk->last_time, time);
		if (time != UINT64_MAX)
			stream->latest = MAX(stream->latest, time);
	}
	chunk->settled_time = stream->settled_time;
}

static uint64_t find_settled_time(struct record_stream *stream)
{
	uint64_t time = stream->taken_time;

	if (stream->has_ended)
		return UINT64_MAX;
	for (; stream->timed < stream->chunks.count; stream->timed++)
		time_chunk(stream, &stream->chunks.items[stream->timed]);
	vec_for_each(chunk, &stream->chunks) {
		if (stream->is_impatient ||
		    stream->position - chunk->position > TRAILING_WINDOWS * stream->window_size)
			time = MAX(time, chunk->settled_time);
	}
	return time;
}

static struct record_chunk chunk_of(GByteArray *records, uint64_t position, uint64_t first_time,
				    uint64_t last_time)
{
	size_t size = records->len;
	GBytes *owner = g_byte_array_free_to_bytes(records);

	return (struct record_chunk){
		g_bytes_get_data(owner, NULL), size, position, owner, size, first_time, last_time
	};
}

// Moves the settled records of the chunks that are not yet taken before the others, since a writer
// that has gone quiet may not settle those for a long time.
static void part_by_time(struct record_stream *stream, uint64_t settled)
{
	uint64_t position = stream->chunks.items[stream->taken].position;
	// With room for all, so that the copies stay where they are.
	guint room = (guint)(stream->position - position);
	GByteArray *parts[] = { g_byte_array_sized_new(room), g_byte_array_sized_new(room) };
	record_list *sides = &stream->side_records;
	size_t side = 0;
	uint64_t last_time = 0;

	for (size_t i = stream->taken; i < stream->chunks.count; i++) {
		struct record_chunk *chunk = &stream->chunks.items[i];

		FOR_EACH_RECORD(record, chunk->data, chunk->size) {
			GByteArray *part = parts[record_stream_time_of(stream, record) > settled];

			if (side < sides->count && sides->items[side] == record)
				sides->items[side++] = (const void *)(part->data + part->len);
			append_bytes(part, record, record->size + record_payload_size(record));
		}
		last_time = MAX(last_time, chunk->last_time);
		stream->heap_size += chunk->size - chunk->heap_size;
		g_bytes_unref(chunk->owner);
	}
	stream->chunks.count = stream->taken;
	vec_push(&stream->chunks, chunk_of(parts[0], position, 0, settled));
	vec_push(&stream->chunks, chunk_of(parts[1], position + vec_last(&stream->chunks)->size,
					   settled + 1, last_time));
	stream->timed = stream->chunks.count;
}

static bool is_needed_for_names(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK;
}

static void take_side_records(struct record_stream *stream, uint64_t until,
			      struct record_window *window)
{
	struct recording *recording = stream->recording;
	size_t left = 0;

	for (size_t i = 0; i < stream->side_records.count; i++) {
		const struct perf_event_header *record = stream->side_records.items[i];
		uint64_t time = record_stream_time_of(stream, record);

		if (time > until)
			stream->side_records.items[left++] = record;
		else if (record->type < RECORD_FIRST_OF_TOOL)
			vec_push(&window->side_records, (struct timed_record){ time, record });
		recording->late_records +=
			time < stream->taken_time && is_needed_for_names(record->type);
	}
	stream->side_records.count = stream->described = left;
	vec_sort_stable(&window->side_records, timed_record_compare);
}

struct record_window record_stream_take(struct record_stream *stream)
{
	uint64_t settled = find_settled_time(stream);
	struct record_window window = { .mark = { stream->position, settled } };
	size_t first = stream->taken;

	if (stream->is_impatient && settled > stream->taken_time && first < stream->chunks.count)
		part_by_time(stream, settled);
	take_side_records(stream, settled, &window);
	stream->taken_time = settled;
	while (stream->taken < stream->chunks.count &&
	       stream->chunks.items[stream->taken].last_time <= settled)
		stream->taken++;
	window.chunk_count = stream->taken - first;
	window.chunks = window.chunk_count ? &stream->chunks.items[first] : NULL;
	for (size_t i = stream->chunks.count; i-- > stream->taken;)
		window.mark = (struct stream_mark){ stream->chunks.items[i].position,
						    MIN(window.mark.time,
							stream->chunks.items[i].first_time - 1) };
	window.mark.time = stream->marked_time = MAX(stream->marked_time, window.mark.time);
	return window;
}

void record_stream_put_back(struct record_stream *stream, const struct record_chunk *first)
{
	stream->taken = (size_t)(first - stream->chunks.items);
}

void record_stream_release(struct record_stream *stream, struct stream_mark mark)
{
	size_t count = 0;

	if (stream->has_ended)
		return;
	for (; count < stream->taken && stream->chunks.items[count].position < mark.position &&
	       stream->chunks.items[count].last_time <= mark.time;
	     count++) {
		stream->heap_size -= stream->chunks.items[count].heap_size;
		g_bytes_unref(stream->chunks.items[count].owner);
	}
	vec_remove_first(&stream->chunks, count);
	stream->taken -= count;
	stream->timed -= count;
}
