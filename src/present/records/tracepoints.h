// The fields of tracepoint samples as text, through libtraceevent.
#pragma once

#include "query/view.h"

struct tracepoint_texts {
	const char **by_sample; // Clean text. NULL for other samples, and where formatting failed.
	uint64_t failures;
	GPtrArray *storage;
};

// For the first samples of the view, whose records the stream holds. No other thread may be
// running.
struct error *tracepoint_texts_make(const struct view *view, const struct record_stream *stream,
				    size_t sample_count, struct tracepoint_texts *ret);
void tracepoint_texts_clear(struct tracepoint_texts *texts);
