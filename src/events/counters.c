// Counted events: how they are read, and which of them add up to one counter.
#include <errno.h>

#include "events/planner.h"
#include "events/refusal.h"

static struct error *check_countable(struct planner *planner, struct draft *draft)
{
	struct plan_event *event = &draft->event;
	if (draft->modifiers.precise) {
		g_autofree char *plain = draft_respell(draft, "p", "");
		return error_advise(
			error_new("%s asks for precise samples, but is only counted", event->name),
			"count %s", plain);
	}
	bool absent = !cpu_list_count(&event->cpus);
	if (plan_event_is_core(event) && !event->pmu)
		absent |= !planner->host || refusal_is_absence(planner_probe(planner, draft));
	if (!absent)
		return NULL;
	if (planner->request->purpose == PLAN_SAMPLING)
		return refuse_event(planner->machine, event, 0, ENOENT);
	event->unsupported = true;
	draft_add_reason(draft, "this machine has no counter for it");
	return NULL;
}

static size_t add_counter(struct plan *plan, struct draft *draft)
{
	struct plan_counter *counter = &plan->counters[plan->counter_count];
	*counter = draft->counter;
	draft->counter = (struct plan_counter){ 0 };
	if (!counter->name)
		counter->name = g_strdup(draft->event.name);
	if (!counter->unit)
		counter->unit = g_strdup("");
	return plan->counter_count++;
}

// Drafts add up when one written event gave them and they go by the same name.
static void assign_counter(struct plan *plan, struct draft *draft, GHashTable *known)
{
	const char *name = draft->counter.name ? draft->counter.name : draft->event.name;
	g_autofree char *key = g_strdup_printf("%u %s", draft->origin, name);
	const struct draft *first = g_hash_table_lookup(known, key);
	draft->event.counter = first ? first->event.counter : add_counter(plan, draft);
	if (!first)
		g_hash_table_insert(known, g_steal_pointer(&key), draft);
}

struct error *plan_counters(struct planner *planner)
{
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	planner->plan->counters = g_new0(struct plan_counter, planner->drafts->len);
	DRAFTS_FOR_EACH(draft, planner->drafts) {
		if (draft->event.role != EVENT_COUNTED)
			continue;
		draft->event.attr.read_format =
			PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		if (draft->whole_name && !draft->counter.name && !draft->has_given_name &&
		    !planner->request->splits_core_types)
			draft->counter.name = g_strdup(draft->whole_name);
		struct error *error = check_countable(planner, draft);
		if (error)
			return error;
		if (plan_event_is_uncore(&draft->event))
			draft_add_reason(draft,
					 "uncore: it opens once on each CPU of its cpumask, and "
					 "counts for the whole machine");
		assign_counter(planner->plan, draft, known);
	}
	return NULL;
}
