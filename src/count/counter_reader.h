// Reads a plan's events with read(), as perf does.
#pragma once

#include "count/run.h"

struct counter_reader;

// The events count from now on, or from the workload's exec.
struct error *counter_reader_open(struct plan *plan, struct host *host,
				  const struct open_targets *targets, struct counter_reader **ret);
void counter_reader_close(struct counter_reader *reader);
DEFINE_CLEANUP(struct counter_reader, counter_reader_close)

const struct opened_plan *counter_reader_events(const struct counter_reader *reader);
// What one of those descriptors has counted since it was last read.
struct error *counter_reader_read_one(struct counter_reader *reader, size_t descriptor,
				      struct event_count *ret);
// Adds all that was counted since the last read to `run`. NULL discards it.
struct error *counter_reader_read(struct counter_reader *reader, const struct layout *layout,
				  bool scale, struct run *run);
// Marks the counts that have a descriptor, whether or not they were read.
void counter_reader_mark_present(const struct counter_reader *reader, const struct layout *layout,
				 struct run *run);
