// Finds the records of tasks and mappings that a full ring has cost the recording, by ticking off
// those that the watcher saw. Without them, later samples would get the names of earlier code.
#pragma once

#include "base/vec.h"
#include "capture/mapping_watcher.h"
#include "capture/queue.h"

// All zeros is ready.
struct recovery {
	GHashTable *unmatched;		   // How many of the recording's records have each digest.
	VEC(struct queued_record) watched; // Newest first; it owns the records.
};

void recovery_clear(struct recovery *recovery);

// False if the watcher cannot vouch for the time since the last call, or is NULL.
bool recovery_collect(struct recovery *recovery, struct mapping_watcher *watcher,
		      const struct recorded_event *event);
// Takes each record of the recording but its samples.
void recovery_tick_off(struct recovery *recovery, const struct perf_event_attr *attr,
		       const struct perf_event_header *record);
// The next record that the recording should have had by that time, and has not. For g_free().
bool recovery_next(struct recovery *recovery, const struct perf_event_attr *attr, uint64_t time,
		   struct queued_record *ret);
