// The records of a file or a pipe, read once and in order.
//
// They come in chunks of whole, plain, 8-byte aligned records, so FOR_EACH_RECORD needs no checks.
// Those of a sound file lie in its mapping, and opening it reads to the end. Of a pipe or a
// compressed file, only a window is held at a time. Deferred callchains are joined to their
// samples.
#pragma once

#include "perfdata/rebuild.h"
#include "perfdata/recording.h"

// About 256 KB long: the unit of parallel work.
struct record_chunk {
	const uint8_t *data;
	size_t size;
	uint64_t position; // The size of the records before it.

	GBytes *owner;
	size_t heap_size;
	// See record_rounds.c.
	uint64_t first_time, last_time, settled_time;
};

struct record_stream {
	struct recording *recording;	 // It grows as records are read.
	VEC(struct record_chunk) chunks; // Those that are held.
	bool has_ended;			 // All is read, and no more is released.

	struct input input;
	struct rebuild rebuild;
	size_t window_size;
	uint64_t patience_ns;
	bool is_impatient; // The last window ended for that reason.
	uint64_t position, heap_size;
	record_list side_records; // Not yet taken.
	size_t described;	  // Of those.
	size_t taken, timed;	  // Of the chunks.
	uint64_t latest, latest_of_round, settled_time, taken_time, marked_time;
};

// Reads the first window, and so the description. "-" is standard input, and a folder one that
// `perf record --threads` wrote. Fails only if nothing is readable: see the recording's `damage`.
// With `patience_ns`, a pipe is waited for only that long, here and in record_stream_take().
struct error *record_stream_open(const char *path, uint64_t patience_ns,
				 struct record_stream **ret);
// The descriptor stays the caller's. `path` is for messages.
struct error *record_stream_open_fd(int fd, const char *path, struct record_stream **ret);
// With a window size it is read as a pipe would be, and with 0 as a file.
struct error *record_stream_open_bytes(GBytes *bytes, size_t window_size,
				       struct record_stream **ret);
void record_stream_close(struct record_stream *stream); // Accepts NULL.
DEFINE_CLEANUP(struct record_stream, record_stream_close)

// For a reader that needs all records at once. A large rest goes to a temporary file.
struct error *record_stream_read_all(struct record_stream *stream);
// Reads another window, or less if patience ends first.
struct error *record_stream_read_more(struct record_stream *stream);

// The records that lie before a position and are no later than a time.
struct stream_mark {
	uint64_t position, time;
};

// Records whose order is settled. It lasts until the stream is used again.
struct record_window {
	const struct record_chunk *chunks;
	size_t chunk_count;
	// Of the kernel's records but samples and switches, by time: all that those samples can
	// need.
	VEC(struct timed_record) side_records;
	struct stream_mark mark; // What is yet to be taken lies beyond it, and it never goes back.
};

// Takes what has been read and is settled, which at the end is everything.
struct record_window record_stream_take(struct record_stream *stream);
// Makes the window's chunks from this one on wait for the next.
void record_stream_put_back(struct record_stream *stream, const struct record_chunk *first);
// Frees the leading chunks that lie wholly within a window's mark.
void record_stream_release(struct record_stream *stream, struct stream_mark mark);

// The time by which marks go; 0 for a record without one.
uint64_t record_stream_time_of(const struct record_stream *stream,
			       const struct perf_event_header *record);
// A record of a chunk that is held.
const struct perf_event_header *record_stream_at(const struct record_stream *stream,
						 uint64_t position);

static inline uint64_t record_position(const struct record_chunk *chunk,
				       const struct perf_event_header *record)
{
	return chunk->position + (uint64_t)((const uint8_t *)record - chunk->data);
}

// It declares `chunk` too. `break` leaves only the chunk.
#define FOR_EACH_HELD_RECORD(record, stream)   \
	vec_for_each(chunk, &(stream)->chunks) \
		FOR_EACH_RECORD(record, chunk->data, chunk->size)
