// Unwinding in the kernel, from the recorder's side: loading the program, turning its reports into
// samples, and giving it the tables that it turns out to lack. docs/stacks.md has the whole.
#pragma once

#include "capture/options.h"
#include "events/plan.h"
#include "host/bpf/hooks.h"
#include "perfdata/recording.h"
#include "unwind/unwind.h"

// In the queue only: a struct walk_report of an address without a table follows the header.
#define RECORD_MISSED_TABLE UINT16_MAX

// Why no BPF program can see this event's samples, or why the kernel cannot unwind them; or NULL.
const char *hook_obstacle(const struct plan *plan, const struct plan_event *event);
const char *kernel_walk_obstacle(const struct plan *plan, const struct plan_event *event);

struct kernel_walk;

// The arguments outlive it. Nothing is loaded yet.
struct kernel_walk *kernel_walk_create(const struct plan *plan, const struct recording *layout,
				       const struct hooks *hooks, enum unwind_place place);
void kernel_walk_destroy(struct kernel_walk *walk); // Accepts NULL.

// Loading takes about as long as copying and unwinding a few thousand stacks, so it waits for
// those.
bool kernel_walk_is_due(const struct kernel_walk *walk);
struct error *kernel_walk_load(struct kernel_walk *walk);

// For the thread that drains the rings: passes on what has been reported, as records of the layout.
// Returns the share of the ring that it took.
double kernel_walk_drain(struct kernel_walk *walk,
			 void (*take)(void *context, const struct perf_event_header *record,
				      struct sample_id id, size_t event),
			 void *context);

// The rest is for the thread that unwinds.
int32_t missed_table_pid(const struct perf_event_header *record);
void kernel_walk_take_miss(struct kernel_walk *walk, const struct space *space,
			   const struct perf_event_header *record);
// Before the sample is unwound. False if it is not to be written.
bool kernel_walk_check(struct kernel_walk *walk, struct unwinder *unwinder,
		       const struct space *space, struct perf_sample *sample);
// After it is.
void kernel_walk_learn(struct kernel_walk *walk, const struct space *space,
		       const struct perf_sample *sample);
// With UNWIND_IN_BOTH, how they agreed, for g_free(); otherwise NULL.
char *kernel_walk_verdict(const struct kernel_walk *walk);
