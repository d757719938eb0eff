// Turns reports of waits, once they are unwound, into the samples that we write.
#pragma once

#include "capture/processor.h"
#include "sample/classifier.h"
#include "tasks/tasks.h"

enum {
	SAMPLES_OF_A_WAIT = 3 // Blocked, runnable, and in the kernel.
};

struct wait_rules;

// `clock` is the event that misses the kernel's time, which is then estimated; or NULL.
struct wait_rules *wait_rules_create(const struct architecture *architecture,
				     struct classifier *classifier,
				     const struct perf_event_attr *clock);
void wait_rules_destroy(struct wait_rules *rules);

// Returns how many samples it has put in `ret`; they last until the next call.
size_t wait_rules_apply(struct wait_rules *rules, const struct perf_event_attr *attr,
			const struct task_state *task, const struct perf_sample *sample,
			struct perf_sample ret[SAMPLES_OF_A_WAIT]);
// Keeps the sample's stack for a later report that has none.
void wait_rules_lend_stack(struct wait_rules *rules, const struct perf_sample *sample);
// Takes a sample of the clock that misses the kernel.
void wait_rules_count_running(struct wait_rules *rules, const struct perf_sample *sample);
void wait_rules_forget_thread(struct wait_rules *rules, int32_t tid);
