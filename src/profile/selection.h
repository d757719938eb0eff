// Which samples and counter reads count, by time, CPU and task.
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "perfdata/record_stream.h"

struct span {
	uint64_t first, last;
};

// Empty stands for any value.
typedef VEC(struct span) span_list;

// A zeroed one takes everything.
struct selection {
	span_list times, cpus, pids, tids;
};

// Adds a list such as "0,4-7".
struct error *spans_parse(const char *list, span_list *spans);
// Replaces the times with perf's --time: "1.5,2.5", ",2.5", "10%/2" or "0%-10%,50%-60%"; or with
// times of day: "14:03,14:05:30". The last two kinds read the whole stream.
struct error *selection_parse_times(struct selection *selection, const char *text,
				    struct record_stream *stream);

static inline bool spans_hold(const span_list *spans, uint64_t value)
{
	vec_for_each(span, spans) {
		if (span->first <= value && value <= span->last)
			return true;
	}
	return !spans->count;
}

// How much of the time from `start` up to `end` the spans hold.
uint64_t spans_overlap(const span_list *spans, uint64_t start, uint64_t end);

void selection_clear(struct selection *selection);
