// Threads, processes and the kernel over time, replayed from a recording's records.
// Any number of threads may call tasks_find() while nobody applies or forgets.
#pragma once

#include "perfdata/event.h"
#include "tasks/space.h"

struct binaries;
struct tasks;

// What it points to lasts until the next tasks_apply() or tasks_forget(); comm lasts for good.
struct task_state {
	const char *comm;		    // Clean text, one pointer per name; NULL if not known.
	const struct space *space, *kernel; // Never NULL.
	uint64_t from, until;		    // The times for which all this holds, until excluded.
};

// Without binaries it can only take snapshots.
struct tasks *tasks_create(struct binaries *binaries);
void tasks_destroy(struct tasks *tasks); // Accepts NULL.

// Takes MMAP, MMAP2, COMM, FORK, EXIT, KSYMBOL and CGROUP in time order, and ignores others.
// A late record counts from the latest time seen. False for a malformed record.
bool tasks_apply(struct tasks *tasks, const struct perf_event_header *record, uint64_t time);

// Call it first, for tasks_snapshot().
void tasks_keep_records(struct tasks *tasks);
// Appends records for the tasks, mappings and cgroups that exist now, laid out for `event`, so that
// a new file can begin with them. /proc would not do: it is ahead of the records that are queued.
void tasks_snapshot(const struct tasks *tasks, const struct recorded_event *event, GByteArray *out);

// UINT64_MAX gives the latest state.
struct task_state tasks_find(const struct tasks *tasks, int32_t pid, int32_t tid, uint64_t time);

// Frees what only times before this one need. It walks every task: call it now and then.
void tasks_forget(struct tasks *tasks, uint64_t before);
// The latest time that a record had.
uint64_t tasks_now(const struct tasks *tasks);
// Marks those of every mapping that it holds; see binaries_sweep().
void tasks_mark_binaries(const struct tasks *tasks);
