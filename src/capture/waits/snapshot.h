// The sample of a wait that has not ended, which no event gives: it is put together from outside.
#pragma once

#include "host/bpf/waits_layout.h"
#include "perfdata/event.h"
#include "perfdata/sample.h"

struct snapshot {
	int32_t pid, tid;
	uint64_t time;
	struct wait_report report;
	const uint64_t *kernel_frames;
	size_t kernel_frame_count;
	const uint64_t *saved_registers; // The kernel's struct pt_regs, or NULL.
	uint64_t sp, pc;		 // Without those; 0 if they are not known either.
};

// Copies the thread's stack, and returns a record as `event` has them in a ring; for g_free().
struct perf_event_header *snapshot_take(const struct recorded_event *event,
					const struct snapshot *snapshot);
// Gives such a record another time and report.
void snapshot_amend(const struct recorded_event *event, struct perf_event_header **record,
		    uint64_t time, const struct wait_report *report);
