#include "events/metric/grouping.h"

#include "events/resolve.h"

enum placing {
	PLACED_ALONE,	   // It takes none of the core's counters.
	PLACED_WITH_SLOTS, // Intel's top-down events exist only in a group that `slots` leads.
	PLACED_ON_CORE,
	PLACINGS,
};

struct group {
	enum placing placing;
	GPtrArray *events; // Borrowed names.
};

struct grouper {
	struct resolver resolver;
	VEC(struct group) groups;
	unsigned int room;
	GPtrArray *strings;
};

static struct error *find_placing(struct grouper *grouper, const char *name, enum placing *ret)
{
	g_autoptr(GPtrArray) events = NULL;
	g_autoptr(GPtrArray) drafts = drafts_new();
	struct error *err = event_list_parse(name, &events);

	if (!err && (events->len > 1 || ((struct event_syntax *)events->pdata[0])->group))
		return error_new("'%s' is more than one event", name);
	if (err || (err = resolve_event(&grouper->resolver, events->pdata[0], drafts)))
		return err;
	const struct plan_event *event = &((struct draft *)drafts->pdata[0])->event;
	uint64_t config = event->attr.config;

	if (!event->pmu || !event->pmu->is_core)
		*ret = PLACED_ALONE;
	// They are event 0, with unit mask 4 for the slots and from 0x80 on for their parts.
	else if (grouper->resolver.machine->vendor == VENDOR_INTEL &&
		 event->attr.type == event->pmu->type &&
		 (config == 0x400 || (config & ~UINT64_C(0x700)) == 0x8000))
		*ret = PLACED_WITH_SLOTS;
	else
		*ret = PLACED_ON_CORE;
	return NULL;
}

static bool find_event(const struct group *group, const char *name, guint *ret)
{
	return g_ptr_array_find_with_equal_func(group->events, name, g_str_equal, ret);
}

static guint size_with(const struct group *group, const GPtrArray *names)
{
	guint size = group->events->len;

	for (guint i = 0; i < names->len; i++)
		size += !find_event(group, names->pdata[i], NULL);
	return size;
}

static struct group *add_group(struct grouper *grouper, enum placing placing, const char *member)
{
	vec_push(&grouper->groups, (struct group){ placing, g_ptr_array_new() });
	if (placing == PLACED_WITH_SLOTS) {
		const char *slash = strchr(member, '/');

		g_ptr_array_add(
			grouper->strings,
			slash ? g_strdup_printf("%.*s/slots/", (int)(slash - member), member) :
				g_strdup("slots"));
		g_ptr_array_add(vec_last(&grouper->groups)->events,
				grouper->strings->pdata[grouper->strings->len - 1]);
	}
	return vec_last(&grouper->groups);
}

// Returns the group that then holds all the names: the one that grows least.
static size_t place_together(struct grouper *grouper, enum placing placing, const GPtrArray *names)
{
	struct group *best = NULL;

	vec_for_each(group, &grouper->groups) {
		guint size = size_with(group, names);

		if (group->placing == placing &&
		    (placing != PLACED_ON_CORE || size <= grouper->room) &&
		    (!best ||
		     size - group->events->len < size_with(best, names) - best->events->len))
			best = group;
	}
	best = best ?: add_group(grouper, placing, names->pdata[0]);
	for (guint i = 0; i < names->len; i++) {
		if (!find_event(best, names->pdata[i], NULL))
			g_ptr_array_add(best->events, names->pdata[i]);
	}
	return (size_t)(best - grouper->groups.items);
}

// Leaves in `places` the group of each event.
static struct error *place_metric(struct grouper *grouper, struct chosen_metric *metric)
{
	const GPtrArray *events = metric->formula.events;
	g_autofree enum placing *placings = g_new0(enum placing, events->len);
	g_autoptr(GPtrArray) on_core = g_ptr_array_new();

	metric->places = g_new(size_t, events->len);
	for (guint i = 0; i < events->len; i++) {
		struct error *err = find_placing(grouper, events->pdata[i], &placings[i]);

		if (err)
			return error_wrap(err, "cannot use the metric '%s'", metric->name);
		if (placings[i] == PLACED_ON_CORE)
			g_ptr_array_add(on_core, events->pdata[i]);
	}
	for (guint i = 0; i < events->len; i++) {
		bool is_with_rest = placings[i] == PLACED_ON_CORE && on_core->len <= grouper->room;

		metric->places[i] = place_together(
			grouper, placings[i],
			is_with_rest ? on_core : &(GPtrArray){ &events->pdata[i], 1 });
	}
	return NULL;
}

static void write_groups(const struct grouper *grouper, struct metric_set *set, size_t *firsts)
{
	GString *list = g_string_new(NULL);

	vec_for_each(group, &grouper->groups) {
		bool is_braced = group->placing != PLACED_ALONE && group->events->len > 1;

		firsts[group - grouper->groups.items] = set->event_count;
		for (guint i = 0; i < group->events->len; i++)
			g_string_append_printf(list, "%s%s%s", set->event_count++ ? "," : "",
					       is_braced && !i ? "{" : "",
					       (char *)group->events->pdata[i]);
		if (is_braced)
			g_string_append(list, group->placing == PLACED_ON_CORE ? "}:W" : "}");
	}
	set->events = g_string_free(list, false);
}

struct error *metrics_group_events(struct metric_set *set, const struct machine *machine)
{
	g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
	// What fits beside the kernel's watchdog. A larger group may open, and then never count.
	struct grouper grouper = { { machine },
				   .room = machine->vendor == VENDOR_INTEL ? 4 : 5,
				   .strings = strings };
	struct error *err = NULL;

	vec_reserve(&grouper.groups, set->metrics.count);
	vec_for_each(metric, &set->metrics)
		err = err ?: place_metric(&grouper, metric);
	g_autofree size_t *firsts = g_new0(size_t, grouper.groups.count + 1);

	write_groups(&grouper, set, firsts);
	vec_for_each(metric, &set->metrics) {
		for (guint i = 0, index = 0; !err && i < metric->formula.events->len; i++) {
			find_event(&grouper.groups.items[metric->places[i]],
				   metric->formula.events->pdata[i], &index);
			metric->places[i] = firsts[metric->places[i]] + index;
		}
	}
	vec_for_each(group, &grouper.groups)
		g_ptr_array_unref(group->events);
	vec_free(&grouper.groups);
	tracefs_close(grouper.resolver.tracefs);
	return err;
}
