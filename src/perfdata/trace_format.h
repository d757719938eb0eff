// The fields of a recording's tracepoints, and their values in a sample. Only the field lines of a
// format are read: libtraceevent can crash on a damaged one, and so runs in a process apart.
#pragma once

#include "base/cursor.h"
#include "base/vec.h"
#include "perfdata/recording.h"

struct trace_field {
	char *name, *type; // Untrusted text.
	uint32_t offset, size;
	bool is_signed;
	enum trace_field_kind {
		FIELD_NUMBER,
		FIELD_TEXT,
		FIELD_BYTES,
	} kind;
	enum {
		FIELD_IN_PLACE,
		FIELD_DATA_LOC, // Its word holds a length, and an offset from the record's start.
		FIELD_REL_LOC,	// Likewise, from the word's end.
	} placing;
};

struct trace_format {
	char *name; // "sched:sched_switch"; NULL for an event that has no format.
	VEC(struct trace_field) fields;
};

// One for each event.
struct trace_format *trace_formats_of(const struct recording *recording);
void trace_formats_free(struct trace_format *formats, size_t count);

const struct trace_field *trace_format_field(const struct trace_format *format, const char *name);

// `spelling` is "FIELD" or "EVENT.FIELD", where EVENT is any part of the event's name, as in perf.
const struct trace_field *trace_format_find(const struct trace_format *format, const char *event,
					    const char *spelling);
// Whether it is one of those that all tracepoints start with.
bool trace_field_is_common(const struct trace_field *field);

// Both give false if `field` is NULL, or does not lie within the sample's data.
bool trace_field_number(const struct trace_field *field, const struct perf_sample *sample,
			uint64_t *ret);
// Text comes without its terminator.
bool trace_field_bytes(const struct trace_field *field, const struct perf_sample *sample,
		       struct cursor *ret);
