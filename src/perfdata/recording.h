// What a recording says of itself, without its records: see record_stream.h for those.
// Any number of threads may read it while its stream rests.
#pragma once

#include "base/error.h"
#include "perfdata/architecture.h"
#include "perfdata/event.h"
#include "perfdata/features.h"
#include "perfdata/notes.h"
#include "perfdata/records.h"

enum {
	RECORDING_MAX_EVENTS = 16384,
	RECORDING_MAX_IDS = 1 << 24,
};

// How the recording was stored.
struct recording_storage {
	bool pipe, compressed;
	uint64_t size;			 // Of the input; 0 if there is none.
	uint64_t data_offset, data_size; // As a file's header states them.
	int64_t modified;		 // Seconds since the epoch; 0 for a stream.
};

struct recording {
	char *path; // As given; "-" is standard input.
	struct recording_storage storage;

	struct recorded_event *events; // At least one; all have names.
	size_t event_count;
	struct features features;
	struct architecture architecture;
	struct notes notes;
	GBytes *trailer; // What writer_finish() was given, or NULL.

	// Of the records that have been read.
	uint64_t record_counts[RECORD_TYPE_LIMIT]; // By type, for the types that we know.
	uint64_t unknown_records;
	uint64_t side_record_bytes;
	uint64_t aux_bytes;    // Hardware trace data, which we skip.
	uint64_t late_records; // Of mappings and tasks; later samples had been passed on.

	// NULL for a complete recording. Otherwise a phrase for a warning: what is wrong with it.
	char *damage;

	struct event_index *index; // Private.
};

// For records that come straight from the recorder.
struct recording *recording_create_live(const struct recorded_event *events, size_t event_count,
					const struct features *features);
// Another reference, for recording_close().
struct recording *recording_share(const struct recording *recording);
void recording_close(struct recording *recording); // Accepts NULL.
DEFINE_CLEANUP(struct recording, recording_close)

// The first finding is the cause, and later ones mostly its consequences.
void recording_note_damage(struct recording *recording, const char *format, ...) PRINTF_LIKE(2, 3);

// The event whose attribute lays out this kernel record, or NULL if its id is unknown. Records
// that perf made up itself, and so carry no id, go to the first event.
const struct recorded_event *recording_event_of(const struct recording *recording,
						const struct perf_event_header *record);
const struct recorded_event *recording_event_by_id(const struct recording *recording, uint64_t id);

// Whether its records carry times; otherwise only their order tells.
static inline bool recording_is_timed(const struct recording *recording)
{
	const struct perf_event_attr *first = &recording->events[0].attr;

	return first->sample_id_all && first->sample_type & PERF_SAMPLE_TIME;
}

// The time of any record; 0 if it has none.
uint64_t recording_time_of(const struct recording *recording,
			   const struct perf_event_header *record);
