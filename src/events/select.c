// Turns the request's event lists into drafts, and decides which are sampled and which are read.
#include <errno.h>

#include "events/builtin.h"
#include "events/planner.h"
#include "events/resolve.h"
#include "events/terms.h"

struct selector {
	struct planner *planner;
	struct resolver resolver;
	unsigned int origins, groups;
	bool has_sampled;
};

static bool asks_for_hardware(const struct plan_request *request)
{
	return request->branch_filter || request->large_pebs ||
	       request->call_graph.mode == CALL_GRAPH_LBR;
}

// As in perf, a timer stands in for missing cycles, but never where only hardware will do.
static bool replace_missing_cycles(const struct planner *planner, struct event_syntax *event)
{
	struct builtin_event builtin;
	if (!builtin_event_find(event->head, &builtin) || builtin.type != PERF_TYPE_HARDWARE ||
	    builtin.config != PERF_COUNT_HW_CPU_CYCLES || asks_for_hardware(planner->request) ||
	    probe_generic_event(planner->machine, planner->host, builtin.type, builtin.config))
		return false;
	// A timer has no precision, so its name must claim none.
	g_auto(GStrv) pieces = g_strsplit_set(event->text + strlen(event->head), "pP", -1);
	const char *tail = event->text + strlen(event->head);
	g_autofree char *imprecise = *tail == ':' ? g_strjoinv("", pieces) : g_strdup(tail);
	char *text = g_strconcat("cpu-clock", g_str_equal(imprecise, ":") ? "" : imprecise, NULL);

	event->modifiers.precise = 0;
	event->modifiers.max_precise = false;
	g_free(event->text);
	g_free(event->head);
	event->text = text;
	event->head = g_strdup("cpu-clock");
	return true;
}

static bool can_sample(const struct planner *planner, const struct draft *draft)
{
	const struct pmu *pmu = draft->event.pmu;
	if (!pmu || pmu->is_core || g_str_has_prefix(pmu->name, "ibs_"))
		return true;
	if (pmu->is_uncore || g_str_equal(pmu->name, "msr"))
		return false;
	struct draft sampling = *draft;
	sampling.event.attr.sample_period = INT32_MAX;
	int errnum = planner_probe(planner, &sampling);
	return (errnum != EINVAL && errnum != EOPNOTSUPP) || planner_probe(planner, draft) != 0;
}

static struct error *check_supported(const struct planner *planner, const struct draft *draft)
{
	static const char *const tracers[] = { "intel_pt", "intel_bts", "cs_etm", "arm_spe" };
	const struct plan_event *event = &draft->event;
	for (size_t i = 0; event->pmu && i < ARRAY_LEN(tracers); i++) {
		if (g_str_has_prefix(event->pmu->name, tracers[i]))
			return error_advise(
				error_new("%s writes a hardware trace, which is not supported",
					  event->name),
				"record it with perf");
	}
	if (event->tool && planner->request->purpose == PLAN_SAMPLING)
		return error_advise(error_new("%s is measured by stat itself", event->name),
				    "use cpu-clock or task-clock here");
	return NULL;
}

static void choose_role(struct selector *selector, enum event_role role, struct draft *draft)
{
	struct planner *planner = selector->planner;
	draft->event.role = role;
	bool read_with_group = draft->group && draft->modifiers.sample_read &&
			       selector->has_sampled && !plan_event_is_uncore(&draft->event);
	if (role == EVENT_SAMPLED && !read_with_group && !can_sample(planner, draft)) {
		draft->event.role = EVENT_COUNTED;
		planner_notice(planner, draft,
			       "%s cannot sample, so it is read at intervals, as with --read",
			       draft->written);
	}
	selector->has_sampled |= draft->event.role == EVENT_SAMPLED;
}

static struct error *apply_filter(const char *filter, struct draft *draft)
{
	if (!draft->event.tracepoint)
		return error_advise(error_new("--filter follows %s, which is not a tracepoint",
					      draft->event.name),
				    "put it straight after the tracepoint's -e, as in -e "
				    "sched:sched_switch --filter 'prev_pid != 0'");
	draft->event.filter = g_strdup(filter);
	return NULL;
}

// Before Linux 6.6 only x86 lets a generic event name its PMU, but sysfs has the event too.
static struct error *name_through_sysfs(const struct planner *planner, struct draft *draft)
{
	static const char *const arm_names[PERF_COUNT_HW_MAX] = {
		[PERF_COUNT_HW_CPU_CYCLES] = "cpu_cycles",
		[PERF_COUNT_HW_INSTRUCTIONS] = "inst_retired",
		[PERF_COUNT_HW_CACHE_REFERENCES] = "l1d_cache",
		[PERF_COUNT_HW_CACHE_MISSES] = "l1d_cache_refill",
		[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "br_retired",
		[PERF_COUNT_HW_BRANCH_MISSES] = "br_mis_pred",
		[PERF_COUNT_HW_BUS_CYCLES] = "bus_cycles",
		[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stall_frontend",
		[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stall_backend",
	};
	struct perf_event_attr *attr = &draft->event.attr;
	uint32_t generic = (uint32_t)attr->config;

	if (planner->machine->arch != MACHINE_ARM64 || attr->type != PERF_TYPE_HARDWARE ||
	    generic >= PERF_COUNT_HW_MAX || !arm_names[generic] ||
	    probe_generic_event(planner->machine, planner->host, attr->type, attr->config))
		return NULL;
	g_autofree char *alias = pmu_find_alias(draft->event.pmu, arm_names[generic]);

	if (!alias)
		return NULL;
	attr->type = draft->event.pmu->type;
	attr->config = 0;
	draft_add_reason(draft,
			 "this kernel opens no generic event on one type of core, so %s stands in",
			 alias);
	return terms_apply_alias(planner->machine, alias, draft);
}

static struct error *mark_hybrid_part(struct planner *planner, const struct event_syntax *event,
				      size_t part_count, struct draft *draft)
{
	if (planner->machine->core_pmu_count < 2 || !draft->event.pmu || !draft->event.pmu->is_core)
		return NULL;
	draft->event.hybrid_whole = draft->origin;
	if (part_count > 1)
		draft->whole_name = g_strdup(event->text);
	else if (draft->event.role == EVENT_COUNTED && planner->request->scope != SCOPE_CPUS)
		planner_notice(planner, draft,
			       "%s counts only while the task is on a %s CPU, and is not scaled",
			       event->text, draft->event.pmu->name);
	return name_through_sysfs(planner, draft);
}

static struct error *add_event(struct selector *selector, struct event_syntax *event,
			       const struct event_selection *selection, enum event_role role)
{
	struct planner *planner = selector->planner;
	bool was_precise = event->modifiers.precise;
	bool replaced = role == EVENT_SAMPLED && replace_missing_cycles(planner, event);
	guint first = planner->drafts->len;
	struct error *error = resolve_event(&selector->resolver, event, planner->drafts);
	if (error)
		return error;
	if (planner->drafts->len > PLAN_MAX_EVENTS)
		return error_advise(error_new("more than %d events are selected", PLAN_MAX_EVENTS),
				    "select fewer");
	selector->origins++;
	for (guint i = first; i < planner->drafts->len && !error; i++) {
		struct draft *draft = planner->drafts->pdata[i];
		draft->origin = draft->event.origin = selector->origins;
		draft->group = event->group ? selector->groups + event->group : 0;
		if (replaced)
			planner_notice(
				planner, draft,
				"this machine has no cycle counter: sampling on cpu-clock, a timer%s",
				was_precise ? ", whose addresses are not precise" : "");
		error = check_supported(planner, draft);
		if (!error && selection->filter)
			error = apply_filter(selection->filter, draft);
		if (!error)
			choose_role(selector, role, draft);
		error = error ?:
				mark_hybrid_part(planner, event, planner->drafts->len - first,
						 draft);
	}
	return error;
}

static struct error *add_selection(struct selector *selector,
				   const struct event_selection *selection, enum event_role role)
{
	g_autoptr(GPtrArray) events = NULL;
	struct error *error = event_list_parse(selection->list, &events);
	unsigned int groups = 0;
	for (guint i = 0; !error && i < events->len; i++) {
		struct event_syntax *event = events->pdata[i];
		struct event_selection own = *selection;
		if (i + 1 < events->len)
			own.filter = NULL;
		groups = MAX(groups, event->group);
		error = add_event(selector, event, &own, role);
	}
	selector->groups += groups;
	return error;
}

static struct error *select_all(struct selector *selector)
{
	const struct plan_request *request = selector->planner->request;
	enum event_role role = request->purpose == PLAN_SAMPLING ? EVENT_SAMPLED : EVENT_COUNTED;
	struct error *error = NULL;
	for (size_t i = 0; i < request->selection_count && !error; i++)
		error = add_selection(selector, &request->selections[i], role);
	if (error || role == EVENT_COUNTED)
		return error;
	if (!selector->has_sampled) {
		// Only precise samples carry a data address or a weight.
		bool precise = request->data_addresses || request->weights;
		struct event_selection fallback = { .list = precise	   ? "cycles:P" :
							    request->waits ? "cpu-clock" :
									     "cycles" };
		error = add_selection(selector, &fallback, EVENT_SAMPLED);
	}
	if (!error && request->read_events)
		error = add_selection(selector,
				      &(struct event_selection){ .list = request->read_events },
				      EVENT_COUNTED);
	return error;
}

struct error *plan_selection(struct planner *planner)
{
	struct selector selector = { .planner = planner, .resolver.machine = planner->machine };
	struct error *error = select_all(&selector);
	tracefs_close(selector.resolver.tracefs);
	return error;
}
