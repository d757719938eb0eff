// A view's samples one at a time, in the layout of `perf script`.
#pragma once

#include "present/records/script_fields.h"
#include "query/view.h"

enum script_time {
	TIME_ABSOLUTE,
	TIME_SINCE_FIRST,
	TIME_SINCE_PREVIOUS,
};

// A zeroed one gives perf's defaults.
struct script_options {
	struct field_choice fields;
	bool hide_callers;
	GPtrArray *stack_ends; // Functions whose callers are left out; borrowed, and may be NULL.
	bool nanoseconds;
	bool full_source_path;
	enum script_time time;
	bool shown_records[RECORD_TYPE_LIMIT]; // Other records to print among the samples, by type.
};

// Sets what the profile must keep for these options.
void script_prepare(const struct script_options *options, const struct recording *recording,
		    struct profile_options *profile);

// What one window's lines leave for the next. Start it zeroed.
struct script_progress {
	struct stream_mark printed;
	uint64_t unformatted; // Tracepoint samples whose fields could not be shown.

	bool has_first_time;
	uint64_t first_time, previous_time;
	size_t data_source_width;
	struct tasks *tasks; // Only for the comms of other records.
};

void script_progress_clear(struct script_progress *progress);

// Prints the profile's samples, as the view shows them, and the stream's other records up to the
// mark. Those samples then leave its list. It formats on all the profile's threads, and writes in
// order.
struct error *script_print(int fd, struct profile *profile, const struct view *view,
			   const struct record_stream *stream, const struct script_options *options,
			   struct stream_mark until, struct script_progress *progress);
