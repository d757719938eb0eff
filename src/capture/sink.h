// What takes a capture's samples and its other records, in order. A failure shows at the next
// commit.
#pragma once

#include "perfdata/sample.h"
#include "tasks/tasks.h"

struct sink {
	// False if the sample has outgrown what a record can hold.
	bool (*take_sample)(struct sink *sink, size_t event, const struct perf_sample *sample,
			    const struct task_state *task);
	void (*take_records)(struct sink *sink, const void *records, size_t size);
};

static inline void sink_take_all(struct sink *sink, GByteArray *records)
{
	if (records->len)
		sink->take_records(sink, records->data, records->len);
	g_byte_array_set_size(records, 0);
}
