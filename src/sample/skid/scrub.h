// The skid rules applied to a stream that is held whole, to copy it without its kernel addresses.
#pragma once

#include "perfdata/record_stream.h"
#include "perfdata/writer.h"
#include "sample/skid/skid.h"

struct scrub_report {
	uint64_t samples, moved, unplaced;
	uint64_t removed[SKID_FIELD_COUNT]; // Kernel addresses.
	uint64_t kernel_records;	    // Mappings, symbols, BPF and text pokes.
	uint64_t kernel_sections;	    // In the header: BPF programs, and tracing's symbols.
	uint64_t unreadable; // Samples that were left out: nobody can vouch for them.

	// What stays, and may hold kernel addresses:
	bool has_user_only_events, has_other_events;
	uint64_t stack_copies, raw_samples, aux_bytes, unknown_records;
};

// Finds what scrub_copy() would remove.
void scrub_check(const struct record_stream *stream, struct scrub_report *report);
// Whether that is anything.
bool scrub_report_leaks(const struct scrub_report *report);

// Writes the scrubbed copy into an empty file or a stream. `trailer` may be NULL.
struct error *scrub_copy(const struct record_stream *stream, int fd, bool pipe, const char *path,
			 GBytes *trailer);
