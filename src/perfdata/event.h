// One event of a recording, as its header describes it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "perfdata/abi.h"

// We keep this much of an attribute; 176 is the largest yet.
enum {
	ATTR_MAX_SIZE = 256
};

// Whoever fills one in owns what it points to: functions that keep an event copy it.
struct recorded_event {
	union {
		struct perf_event_attr attr;
		uint8_t attr_bytes[ATTR_MAX_SIZE]; // Holds the fields that our headers do not know.
	};
	char *name;
	uint64_t *ids; // Of each descriptor that was opened for it.
	size_t id_count;
	// On a group's leader: how many events, from this one on, form the group. Otherwise 0.
	uint32_t group_size;
	char *group_name; // NULL: anonymous.
};

// perf's name for a generic hardware or software event, or NULL.
const char *event_generic_name(uint32_t type, uint64_t config);

// A name in perf's style, for files that hold none. The caller frees it.
char *event_default_name(const struct perf_event_attr *attr);

#define KERNEL_TIME_EVENT "kernel-time"

// `offcpu-time`, ours or perf's, and KERNEL_TIME_EVENT. A BPF program's own output would have raw
// data.
static inline bool event_samples_waits(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT &&
	       (attr->sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD)) == PERF_SAMPLE_PERIOD;
}

// The nanoseconds between the samples of cpu-clock or task-clock; never 0.
static inline uint64_t event_clock_period(const struct perf_event_attr *attr)
{
	return (attr->freq ? 1000000000 / (attr->sample_freq ?: 1) : attr->sample_period) ?: 1;
}

// Whether its counts and periods are nanoseconds.
static inline bool event_counts_time(const struct perf_event_attr *attr)
{
	return event_samples_waits(attr) ||
	       (attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						     attr->config == PERF_COUNT_SW_TASK_CLOCK));
}

// Whether the event only carries mappings and task records, and never samples.
static inline bool event_is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}
