#include "events/planner.h"
#include "events/refusal.h"

void planner_notice(struct planner *planner, struct draft *draft, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	if (draft)
		draft_add_reason(draft, "%s", text);
	if (!g_ptr_array_find_with_equal_func(planner->plan->notices, text, g_str_equal, NULL))
		g_ptr_array_add(planner->plan->notices, g_steal_pointer(&text));
}

int planner_probe(const struct planner *planner, const struct draft *draft)
{
	if (!planner->host)
		return 0;
	bool cpu_wide =
		planner->request->scope == SCOPE_CPUS || plan_event_is_uncore(&draft->event);
	return probe_event(planner->host, &draft->event.attr,
			   cpu_wide ? cpu_list_next(&draft->event.cpus, -1) : -1);
}

// So that --explain never shows a hardware event that the kernel would then refuse. Members of
// a group may depend on their leader, and closing a tracepoint is slow, so those wait for the run.
static struct error *verify_hardware_events(struct planner *planner)
{
	DRAFTS_FOR_EACH(draft, planner->drafts) {
		bool is_hardware = draft->event.pmu || plan_event_is_core(&draft->event);
		int errnum = is_hardware && !draft->group ? planner_probe(planner, draft) : 0;
		if (errnum)
			return refuse_event(planner->machine, &draft->event, 0, errnum);
	}
	return NULL;
}

static bool starts_group(const GPtrArray *drafts, size_t index)
{
	const struct draft *draft = drafts->pdata[index];
	const struct draft *previous = index ? drafts->pdata[index - 1] : NULL;
	return !draft->group || !previous || previous->group != draft->group;
}

static void move_drafts_to_plan(struct planner *planner)
{
	const struct plan_request *request = planner->request;
	struct plan *plan = planner->plan;
	plan->event_count = planner->drafts->len;
	plan->events = g_new(struct plan_event, plan->event_count);
	plan->user_only = true;
	for (size_t i = 0, leader = 0; i < plan->event_count; i++) {
		struct draft *draft = planner->drafts->pdata[i];
		struct plan_event *event = &plan->events[i];
		*event = draft->event;
		draft->event = (struct plan_event){ 0 };
		if (starts_group(planner->drafts, i))
			leader = i;
		else
			g_clear_pointer(&event->group_name, g_free);
		event->leader = leader;
		event->group_size = 0;
		plan->events[leader].group_size++;
		// Members run whenever their leader does.
		event->attr.disabled = leader == i;
		event->attr.enable_on_exec =
			leader == i && request->scope == SCOPE_WORKLOAD &&
			!plan_event_takes_cpus(event) &&
			(!request->start_disabled || event->role == EVENT_TRACKING);
		plan->ring_event_count += event->role != EVENT_COUNTED;
		plan->user_only &= event->role != EVENT_SAMPLED || event->attr.exclude_kernel ||
				   draft->is_read_member;
	}
}

static struct error *take_steps(struct planner *planner)
{
	static const struct {
		struct error *(*take)(struct planner *planner);
		bool when_counting;
	} steps[] = {
		{ plan_selection, true },
		{ plan_levels, true },
		{ plan_counters, true },
		{ plan_groups, true },
		{ plan_fields, false },
		{ plan_branches, false },
		{ plan_precision, false },
		{ plan_periods, false },
		{ plan_batching, false },
		{ plan_waits, false },
		{ plan_tracking, false },
		{ plan_timers, false },
		{ verify_hardware_events, false },
	};
	enum plan_purpose purpose = planner->request->purpose;
	struct error *error =
		probe_abilities(planner->machine, planner->host, purpose, &planner->abilities);
	for (size_t i = 0; i < ARRAY_LEN(steps) && !error; i++) {
		if (purpose == PLAN_SAMPLING || steps[i].when_counting)
			error = steps[i].take(planner);
	}
	return error;
}

struct error *plan_create(const struct plan_request *request, const struct machine *machine,
			  struct host *host, struct plan **ret)
{
	g_autoptr(GPtrArray) drafts = drafts_new();
	AUTO(plan_destroyp) struct plan *plan = g_new(struct plan, 1);
	*plan = (struct plan){
		.machine = machine,
		.purpose = request->purpose,
		.scope = request->scope,
		.clock = PLAN_PERF_CLOCK,
		.probed = host != NULL,
		.notices = g_ptr_array_new_with_free_func(g_free),
	};
	struct planner planner = {
		.request = request,
		.machine = machine,
		.host = host,
		.drafts = drafts,
		.plan = plan,
	};
	struct error *error = take_steps(&planner);
	if (error)
		return error;
	move_drafts_to_plan(&planner);
	*ret = g_steal_pointer(&plan);
	return NULL;
}

void plan_destroy(struct plan *plan)
{
	if (!plan)
		return;
	for (size_t i = 0; i < plan->event_count; i++)
		plan_event_clear(&plan->events[i]);
	for (size_t i = 0; i < plan->counter_count; i++)
		plan_counter_clear(&plan->counters[i]);
	g_free(plan->events);
	g_free(plan->counters);
	g_ptr_array_unref(plan->notices);
	g_free(plan);
}
