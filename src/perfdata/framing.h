// Telling whether a record starts at some place in bytes that nobody vouches for.
#pragma once

#include <string.h>

#include "perfdata/records.h"

enum frame_state {
	FRAME_WHOLE,
	FRAME_CUT, // It could be a record, but the bytes end first.
	FRAME_BROKEN,
};

struct record_frame {
	enum frame_state state;
	struct perf_event_header header;
	uint64_t payload_size;
};

// `bytes` need not be aligned.
static inline struct record_frame frame_at(const uint8_t *bytes, size_t left)
{
	struct record_frame frame = { .state = FRAME_CUT };
	struct perf_event_header *header = &frame.header;

	if (left < sizeof(*header))
		return frame;
	memcpy(header, bytes, sizeof(*header));

	// Only the tool's records have ever been written at odd sizes.
	bool may_be_odd = header->type >= RECORD_FIRST_OF_TOOL && header->type < RECORD_TYPE_LIMIT;
	if (header->size < sizeof(*header) || !header->type || header->type > UINT16_MAX ||
	    (header->size % 8 && !may_be_odd)) {
		frame.state = FRAME_BROKEN;
		return frame;
	}
	if (header->size > left)
		return frame;
	if (header->type == RECORD_AUXTRACE || header->type == RECORD_TRACING_DATA) {
		uint64_t start[2] = { 0 };
		memcpy(start, bytes, MIN(header->size, sizeof(start)));
		frame.payload_size = record_payload_size((const void *)start);
	}
	if (frame.payload_size <= left - header->size)
		frame.state = FRAME_WHOLE;
	return frame;
}

static inline bool frame_is_compressed(const struct record_frame *frame)
{
	return frame->header.type == RECORD_COMPRESSED || frame->header.type == RECORD_COMPRESSED2;
}
