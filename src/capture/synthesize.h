// Records for what existed before the events were opened, of which the kernel tells nothing.
// Each function appends to `out`, with time 0 and laid out for `event`.
#pragma once

#include <sys/types.h>

#include "perfdata/event.h"
#include "perfdata/records.h"

// Appends a record that ends in a sample id of `id_size` bytes, with `id` in the place of that.
void made_up_copy(GByteArray *out, const struct recorded_event *event,
		  const struct perf_event_header *record, size_t id_size, struct sample_id id);

// The kernel's text and its modules.
void synthesize_kernel(GByteArray *out, const struct recorded_event *event);
// Those that were loaded after `last_id`, which it advances.
void synthesize_bpf_programs(GByteArray *out, const struct recorded_event *event,
			     uint32_t *last_id);
void synthesize_cgroups(GByteArray *out, const struct recorded_event *event);

// The name of one thread.
void synthesize_thread(GByteArray *out, const struct recorded_event *event, pid_t tid);

// The threads and executable mappings of a process, and with `data` its other mappings too.
void synthesize_process(GByteArray *out, const struct recorded_event *event, pid_t pid, bool data);
