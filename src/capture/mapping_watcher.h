// Gets hold of each binary the moment it is mapped. The recording's own mapping records wait in
// their rings and in the queue, and by then a short process, its file or its namespace may be gone.
// So a thread listens on private events that wake it for every mapping. Having rings of its own, it
// also keeps the records of tasks and mappings that samples crowd out of the recording's.
#pragma once

#include "events/open.h"
#include "perfdata/event.h"
#include "perfdata/records.h"

struct binaries;
struct runtimes;
struct wait_source;
struct mapping_watcher;

struct mapping_watcher_options {
	const struct opened_plan *opened;
	const int *cgroup_fds;
	struct binaries *pool;
	struct runtimes *runtimes;	 // Or NULL.
	const struct wait_source *waits; // Or NULL.
};

// Watches what `opened` tracks. NULL if the descriptors, the locked memory or the thread cannot be
// had: binaries are then held when the recording's own records arrive.
struct mapping_watcher *mapping_watcher_start(const struct mapping_watcher_options *options);
void mapping_watcher_destroy(struct mapping_watcher *watcher); // Accepts NULL.

// Moves its records since the last call to `out`, laid out for `event`, in no particular order.
// False if it has lost any of its own.
bool mapping_watcher_collect(struct mapping_watcher *watcher, const struct recorded_event *event,
			     GByteArray *out);

// Holds what a user's executable mapping shows. Returns the generation that its record must carry.
uint64_t pin_mapping(struct binaries *pool, struct runtimes *runtimes,
		     const struct mmap_record *mapping, uint64_t time);
