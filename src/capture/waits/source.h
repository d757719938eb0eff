// Where the reports of waits come from. Those that BPF programs send come through the rings; the
// rest, of waits that have not ended and of all where there is no BPF, come from here.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "capture/queue.h"

struct capture;
struct programs;
struct wait_source;

// The capture's events must be open. Close `ret` whatever the result.
struct error *wait_source_open(struct capture *capture, struct wait_source **ret);
void wait_source_close(struct wait_source *source); // Accepts NULL.

// Switching off reports the waits that have not ended. It starts off.
struct error *wait_source_switch(struct wait_source *source, bool on);
// Reports those of at least this length so far, and times them anew.
struct error *wait_source_report_open(struct wait_source *source, uint64_t shortest_ns);
// Call it a few times a second.
void wait_source_attend(struct wait_source *source);

// The oldest report up to that time. The caller frees its record.
bool wait_source_next(struct wait_source *source, uint64_t until, struct queued_record *ret);
// The reports that the kernel kept BPF from making, since the last call.
uint64_t wait_source_take_missed(struct wait_source *source);

// Where the events are filtered, BPF says who the target is. Any thread may ask.
bool wait_source_has_threads(const struct wait_source *source);
bool wait_source_follows(const struct wait_source *source, pid_t pid); // Or did, until its end.
// Whether it tells of a process outside the target. Never so for a NULL source.
bool wait_source_is_foreign(const struct wait_source *source,
			    const struct perf_event_header *record, pid_t pid);

// The BPF programs that time the waits, or NULL.
const struct programs *wait_source_programs(const struct wait_source *source);
