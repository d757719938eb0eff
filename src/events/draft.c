#include "events/draft.h"

#include "host/trace_probe.h"

struct draft *draft_new(const struct machine *machine, const struct pmu *pmu, const char *name)
{
	struct draft *draft = g_new0(struct draft, 1);
	draft->event.name = g_strdup(name);
	draft->event.attr.size = PERF_ATTR_SIZE_VER7;
	draft->event.attr.type = pmu ? pmu->type : PERF_TYPE_SOFTWARE;
	draft->event.pmu = pmu;
	draft->event.cpus = pmu ? pmu->cpus : machine->online;
	draft->event.scale = 1;
	draft->event.group_size = 1;
	draft->event.reasons = g_ptr_array_new_with_free_func(g_free);
	return draft;
}

void plan_event_clear(struct plan_event *event)
{
	g_free(event->name);
	g_free(event->tracepoint);
	trace_probe_remove(event->probe);
	g_free(event->filter);
	g_free(event->group_name);
	if (event->reasons)
		g_ptr_array_unref(event->reasons);
}

void plan_counter_clear(struct plan_counter *counter)
{
	g_free(counter->name);
	g_free(counter->unit);
}

void draft_free(struct draft *draft)
{
	if (!draft)
		return;
	plan_event_clear(&draft->event);
	plan_counter_clear(&draft->counter);
	g_free(draft->written);
	g_free(draft->whole_name);
	g_free(draft->letters);
	g_free(draft);
}

static void free_element(void *draft)
{
	draft_free(draft);
}

GPtrArray *drafts_new(void)
{
	return g_ptr_array_new_with_free_func(free_element);
}

void draft_add_reason(struct draft *draft, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_ptr_array_add(draft->event.reasons, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

char *event_name_with(const char *event, const char *letters)
{
	bool needs_colon = *letters && !g_str_has_suffix(event, "/");
	return g_strconcat(event, needs_colon ? ":" : "", letters, NULL);
}

char *draft_respell(const struct draft *draft, const char *drop, const char *add)
{
	g_autoptr(GString) letters = g_string_new(NULL);
	for (const char *letter = draft->letters; *letter; letter++) {
		if (!strchr(drop, *letter))
			g_string_append_c(letters, *letter);
	}
	return event_name_with(draft->written, g_string_append(letters, add)->str);
}

bool plan_event_is_core(const struct plan_event *event)
{
	uint32_t type = event->attr.type;
	if (event->pmu)
		return event->pmu->is_core;
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
}
