// How often each CPU ran a softirq in the recent past, by the counts that the kernel always keeps.
#pragma once

#include <stdint.h>

struct softirq_history *softirq_history_create(int cpu_count);
void softirq_history_destroy(struct softirq_history *history);

// `counts` has each CPU's number since boot, which may wrap.
void softirq_history_add(struct softirq_history *history, uint64_t time, const uint32_t *counts);
// Softirqs per nanosecond between the two readings that enclose `time`, or NAN if none do.
double softirq_history_rate(const struct softirq_history *history, int cpu, uint64_t time);
