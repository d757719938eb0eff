// Remembers the records that describe the tasks and mappings which exist now, so that each file of
// --switch-output can begin with them. /proc would not do: it is ahead of the records that wait in
// the queue. Its memory follows what is alive. One thread at a time uses it.
#pragma once

#include "perfdata/event.h"
#include "perfdata/records.h"

struct task_snapshot;

struct task_snapshot *task_snapshot_create(void);
void task_snapshot_destroy(struct task_snapshot *snapshot); // Accepts NULL.

// Takes any record, in time order.
void task_snapshot_apply(struct task_snapshot *snapshot, const struct perf_event_header *record);

// Appends what a reader needs to make sense of the records that follow.
void task_snapshot_replay(const struct task_snapshot *snapshot, GByteArray *out,
			  const struct recorded_event *event);
