// An event on its way into a plan. Private to events/.
#pragma once

#include "events/plan.h"
#include "events/syntax.h"
#include "perfdata/event.h"

// What the terms of one event set in place of the request's flags. Zero leaves the flag in force.
struct overrides {
	uint64_t period, frequency;
	bool has_call_graph;
	enum call_graph_mode call_graph;
	uint32_t stack_size;
	uint16_t max_stack;
	bool has_branch_filter;
	uint64_t branch_filter;
	bool inherit, no_inherit;
};

struct draft {
	struct plan_event event;
	char *written; // The event as the user wrote it, less its modifiers.
	char *letters; // Those modifiers.
	struct modifiers modifiers;
	struct overrides overrides;
	unsigned int origin;	     // Shared by the drafts that one written event became.
	unsigned int group;	     // Shared by a group's; 0 outside braces.
	unsigned int position;	     // Of its written group, or its own, among the drafts.
	char *whole_name;	     // Of a part of an event on a hybrid CPU, as it was written.
	bool has_given_name;	     // name=
	bool is_read_member;	     // Read with its leader's samples (:S); takes none itself.
	bool rate_is_ours;	     // The user gave neither a period nor a frequency.
	struct plan_counter counter; // Without a name, the counter takes the event's.
};

// `pmu` may be NULL. The draft starts with the PMU's type and CPUs.
struct draft *draft_new(const struct machine *machine, const struct pmu *pmu, const char *name);
void draft_free(struct draft *draft);

DEFINE_CLEANUP(struct draft, draft_free)

// Free what the structures point to.
void plan_event_clear(struct plan_event *event);
void plan_counter_clear(struct plan_counter *counter);

// An array that frees its drafts.
GPtrArray *drafts_new(void);

#define DRAFTS_FOR_EACH(item, drafts)                                                           \
	for (struct draft **item##_slot = (struct draft **)(drafts)->pdata, *item;              \
	     (drafts)->len && item##_slot < (struct draft **)(drafts)->pdata + (drafts)->len && \
	     ((item) = *item##_slot);                                                           \
	     item##_slot++)

void draft_add_reason(struct draft *draft, const char *format, ...) G_GNUC_PRINTF(2, 3);
// The event as the user could write it, with the modifiers in `drop` replaced by `add`.
char *draft_respell(const struct draft *draft, const char *drop, const char *add);
// `event` with modifier letters after it, joined in the way that its form needs.
char *event_name_with(const char *event, const char *letters);

static inline bool draft_takes_samples(const struct draft *draft)
{
	return draft->event.role == EVENT_SAMPLED && !draft->is_read_member;
}

// A clock whose samples depend on no other event, so that any timer could take them.
static inline bool draft_is_lone_clock(const struct draft *draft)
{
	return draft->event.role == EVENT_SAMPLED && event_counts_time(&draft->event.attr) &&
	       !draft->group && !(draft->event.attr.sample_type & PERF_SAMPLE_READ);
}

static inline enum call_graph_mode draft_call_graph(const struct plan_request *request,
						    const struct draft *draft)
{
	return draft->overrides.has_call_graph ? draft->overrides.call_graph :
						 request->call_graph.mode;
}

// Replaces the default frequency.
static inline void draft_set_period(struct draft *draft, uint64_t period)
{
	draft->event.attr.freq = 0;
	draft->event.attr.sample_period = period;
}
