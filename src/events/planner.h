// The planner's state and its steps, in the order in which plan_create() takes them.
// Private to events/.
#pragma once

#include "events/cpu_model.h"
#include "events/draft.h"
#include "events/feature_probe.h"

// What every sample holds.
#define SAMPLE_IDENTITY (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

struct planner {
	const struct plan_request *request;
	const struct machine *machine;
	struct host *host; // Or NULL.
	struct abilities abilities;
	GPtrArray *drafts;
	struct plan *plan;
};

// select.c: which events, and whether each is sampled or read.
struct error *plan_selection(struct planner *planner);
// levels.c: user, kernel, guest and idle, within this user's rights.
struct error *plan_levels(struct planner *planner);
struct error *plan_waits(struct planner *planner);
// counters.c: which counted events add up to one counter, and which cannot be counted.
struct error *plan_counters(struct planner *planner);
// groups.c: groups that the kernel accepts.
struct error *plan_groups(struct planner *planner);

// The rest are for sampling only.

// fields.c: the rate, and what the user wants in each sample.
struct error *plan_fields(struct planner *planner);
// branches.c
struct error *plan_branches(struct planner *planner);
// precision.c
struct error *plan_precision(struct planner *planner);
// periods.c: periods of our choice, and the user's that run in lock step.
struct error *plan_periods(struct planner *planner);
// batching.c: large PEBS and, since it rules out a clock id, the clock.
struct error *plan_batching(struct planner *planner);
// tracking.c: what we add for our own use, from context callchains to mapping records.
struct error *plan_tracking(struct planner *planner);
// timers.c: how many timers a clock has on each CPU.
struct error *plan_timers(struct planner *planner);

// Tells the user once, and keeps the sentence among the draft's reasons if there is a draft.
void planner_notice(struct planner *planner, struct draft *draft, const char *format, ...)
	PRINTF_LIKE(3, 4);
// Opens the draft's event as it stands. Returns 0, also without a host, or an errno.
int planner_probe(const struct planner *planner, const struct draft *draft);

// The PERF_SAMPLE_BRANCH_USER and _KERNEL bits of the event's own levels, and of those at which
// its branches are recorded.
uint64_t event_branch_levels(const struct perf_event_attr *attr);
uint64_t recorded_branch_levels(const struct perf_event_attr *attr);

static inline struct cpu_model draft_cpu_model(const struct planner *planner,
					       const struct draft *draft)
{
	return cpu_model_of(planner->machine, draft->event.pmu);
}

// A precise event of a CPU that has, or may have, PEBS.
bool draft_uses_pebs(const struct planner *planner, const struct draft *draft);
