#include "events/resolve.h"

#include <linux/hw_breakpoint.h>

#include "events/boxes.h"
#include "events/builtin.h"
#include "events/catalog.h"
#include "events/dynamic/probe_spec.h"
#include "events/dynamic/probes.h"
#include "events/near.h"
#include "events/pfm.h"
#include "events/sets.h"
#include "events/terms.h"

struct resolution {
	struct resolver *resolver;
	const struct machine *machine;
	const struct event_syntax *event;
	GPtrArray *found;
	bool head_is_pmu; // The terms then name the event, and are no part of `written`'s head.
	struct error *tracefs_failure;
};

// Each way of reading a name adds drafts if it knows the name, and fails only if it does.
typedef struct error *name_reader(struct resolution *resolution);

static struct draft *add_draft(struct resolution *resolution, const struct pmu *pmu)
{
	struct draft *draft = draft_new(resolution->machine, pmu, resolution->event->text);
	g_ptr_array_add(resolution->found, draft);
	return draft;
}

// Takes over `name`, which has no modifiers yet.
static void rename_draft(const struct resolution *resolution, struct draft *draft, char *name)
{
	g_free(draft->event.name);
	draft->event.name = event_name_with(name, resolution->event->modifier_text);
	g_free(name);
}

static void add_core_event(struct resolution *resolution, const struct pfm_encoding *encoding)
{
	const struct machine *machine = resolution->machine;
	g_autoptr(GPtrArray) pmus = pmus_match(machine, "cpu");
	if (!pmus->len)
		g_ptr_array_add(pmus, NULL);
	for (guint i = 0; i < pmus->len; i++) {
		const struct pmu *pmu = pmus->pdata[i];
		struct draft *draft = add_draft(resolution, pmu);
		struct perf_event_attr *attr = &draft->event.attr;
		attr->type = encoding->type;
		attr->config = encoding->config;
		attr->config1 = encoding->config1;
		attr->config2 = encoding->config2;
		if (pmus->len == 1)
			continue;
		if (attr->type == PERF_TYPE_RAW)
			attr->type = pmu->type;
		else
			draft_set_generic(machine, attr->type, attr->config, draft);
		rename_draft(resolution, draft,
			     g_strdup_printf("%s/%s/", pmu->name, resolution->event->head));
		draft_add_reason(draft, "a hybrid CPU has one PMU for each kind of core");
	}
}

static struct error *read_builtin(struct resolution *resolution)
{
	struct builtin_event builtin;
	if (!builtin_event_find(resolution->event->head, &builtin))
		return NULL;
	if (builtin.type != PERF_TYPE_SOFTWARE) {
		add_core_event(resolution, &(struct pfm_encoding){ .type = builtin.type,
								   .config = builtin.config });
		return NULL;
	}
	struct draft *draft = add_draft(resolution, NULL);
	draft->event.attr.config = builtin.config;
	draft->event.tool = builtin.tool;
	if (builtin.tool || attr_is_clock(&draft->event.attr))
		draft->counter.unit = g_strdup("ns");
	return NULL;
}

static struct error *read_set(struct resolution *resolution)
{
	const struct event_set *set = event_set_find(resolution->event->head);
	if (!set || resolution->event->terms)
		return NULL;
	return event_set_expand(set, resolution->machine, resolution->found);
}

static struct error *read_raw(struct resolution *resolution)
{
	struct pfm_encoding encoding = { .type = PERF_TYPE_RAW };
	if (raw_event_parse(resolution->event->head, &encoding.config))
		add_core_event(resolution, &encoding);
	return NULL;
}

static bool parse_access(const char *letters, uint32_t *ret)
{
	*ret = (strchr(letters, 'r') ? HW_BREAKPOINT_R : 0) |
	       (strchr(letters, 'w') ? HW_BREAKPOINT_W : 0) |
	       (strchr(letters, 'x') ? HW_BREAKPOINT_X : 0);
	return (size_t)__builtin_popcount(*ret) == strlen(letters) && *ret &&
	       *ret <= HW_BREAKPOINT_X;
}

// mem:ADDRESS[/LENGTH][:ACCESS]
static struct error *read_breakpoint(struct resolution *resolution)
{
	g_auto(GStrv) parts = g_strsplit(resolution->event->head, ":", 3);
	if (!g_str_equal(parts[0], "mem") || !parts[1])
		return NULL;
	char *slash = strchr(parts[1], '/');
	if (slash)
		*slash = '\0';
	uint64_t address, length = HW_BREAKPOINT_LEN_4;
	uint32_t access;
	bool valid = event_number_parse(parts[1], &address) &&
		     parse_access(parts[2] ? parts[2] : "rw", &access);
	if (valid && access == HW_BREAKPOINT_X && resolution->machine->arch == MACHINE_X86)
		length = sizeof(long);
	if (!valid || (slash && (!event_number_parse(slash + 1, &length) || !length)))
		return error_advise(
			error_new("it is not a valid breakpoint"),
			"write mem:ADDRESS[/LENGTH][:ACCESS], where ACCESS is r, w, rw or "
			"x, as in mem:0x601040/8:w");
	struct perf_event_attr *attr = &add_draft(resolution, NULL)->event.attr;
	attr->type = PERF_TYPE_BREAKPOINT;
	attr->bp_addr = address;
	attr->bp_len = length;
	attr->bp_type = access;
	return NULL;
}

// A PMU that lacks the event is left out, as long as another has it.
static struct error *read_pmu(struct resolution *resolution)
{
	const struct event_syntax *event = resolution->event;
	if (!event->terms)
		return NULL;
	g_autoptr(GPtrArray) pmus = pmus_match(resolution->machine, event->head);
	struct error *failure = NULL;
	resolution->head_is_pmu = pmus->len > 0;
	for (guint i = 0; i < pmus->len; i++) {
		const struct pmu *pmu = pmus->pdata[i];
		g_autofree char *name = g_strconcat(pmu->name, strchr(event->text, '/'), NULL);
		AUTO(draft_freep) struct draft *draft = draft_new(resolution->machine, pmu, name);
		struct error *error = terms_apply(resolution->machine, event->terms, draft);
		if (error) {
			error_free(failure);
			failure = error;
			continue;
		}
		if (!pmu->is_core && !draft->has_given_name)
			draft->counter.name = g_strdup(event->text);
		g_ptr_array_add(resolution->found, g_steal_pointer(&draft));
	}
	if (!resolution->found->len)
		return failure;
	error_free(failure);
	return NULL;
}

// A named event of sysfs without its PMU, such as mem-loads or cas_count_read.
static struct error *read_alias(struct resolution *resolution)
{
	const struct machine *machine = resolution->machine;
	if (strchr(resolution->event->head, ':'))
		return NULL;
	for (size_t i = 0; i < machine->pmu_count; i++) {
		const struct pmu *pmu = &machine->pmus[i];
		g_autofree char *alias = pmu_find_alias(pmu, resolution->event->head);
		if (!alias)
			continue;
		struct draft *draft = add_draft(resolution, pmu);
		g_autofree char *family = pmu_family(pmu);
		if (!pmu->is_core || machine->core_pmu_count > 1)
			rename_draft(resolution, draft,
				     g_strdup_printf("%s/%s/", pmu->name, alias));
		// Boxes of one family add up; different units that share a name do not.
		if (!pmu->is_core)
			draft->counter.name = g_strdup_printf("%s/%s/", family, alias);
		struct error *error = terms_apply_alias(machine, alias, draft);
		if (error)
			return error;
	}
	return NULL;
}

static struct error *read_tracepoint(struct resolution *resolution)
{
	struct resolver *resolver = resolution->resolver;
	g_auto(GStrv) parts = g_strsplit(resolution->event->head, ":", 3);
	if (g_strv_length(parts) != 2)
		return NULL;
	if (!resolver->tracefs &&
	    (resolution->tracefs_failure = tracefs_open(resolver->machine, &resolver->tracefs)))
		return NULL;
	g_auto(GStrv) names = tracefs_match(resolver->tracefs, parts[0], parts[1]);
	for (char **name = names; *name; name++) {
		struct draft *draft = add_draft(resolution, NULL);
		rename_draft(resolution, draft, g_strdup(*name));
		draft->event.tracepoint = g_strdup(*name);
		draft->event.attr.type = PERF_TYPE_TRACEPOINT;
		draft->event.attr.config = (uint64_t)tracefs_id(resolver->tracefs, *name);
	}
	return NULL;
}

static struct error *read_probe(struct resolution *resolution)
{
	struct resolver *resolver = resolution->resolver;
	if (!probe_is_named(resolution->event->head))
		return NULL;
	struct error *error =
		resolver->tracefs ? NULL : tracefs_open(resolver->machine, &resolver->tracefs);
	if (error)
		return error_advise(error, "probes need root");
	return probe_define(resolver->tracefs, resolution->event->head,
			    add_draft(resolution, NULL));
}

static struct error *read_vendor_name(struct resolution *resolution)
{
	const char *head = resolution->event->head, *prefix, *why = NULL;
	struct pfm_encoding encoding;
	if (!machine_pfm_prefix(resolution->machine, &prefix) && !strstr(head, "::"))
		return NULL;
	enum pfm_outcome outcome = pfm_encode(prefix, head, &encoding, &why);
	if (outcome == PFM_OUTCOME_INVALID)
		return error_advise(
			error_new("libpfm4 refuses it: %s", why),
			"'cleanperf list vendor' shows the events with their unit masks");
	if (outcome == PFM_OUTCOME_UNKNOWN || encoding.type == PERF_TYPE_TRACEPOINT)
		return NULL;
	if (encoding.type == PERF_TYPE_SOFTWARE) {
		add_draft(resolution, NULL)->event.attr.config = encoding.config;
	} else if (encoding.type < PERF_TYPE_MAX &&
		   (encoding.type != PERF_TYPE_RAW || resolution->machine->core_pmu_count < 2)) {
		add_core_event(resolution, &encoding);
	} else {
		// An encoding belongs to one PMU, even the P cores', whose type is PERF_TYPE_RAW.
		for (size_t i = 0; i < resolution->machine->pmu_count; i++) {
			if (resolution->machine->pmus[i].type != encoding.type)
				continue;
			struct draft *draft = add_draft(resolution, &resolution->machine->pmus[i]);
			draft->event.attr.config = encoding.config;
			draft->event.attr.config1 = encoding.config1;
			draft->event.attr.config2 = encoding.config2;
		}
	}
	// libpfm4 has its own spellings of the levels and the precision.
	DRAFTS_FOR_EACH(draft, resolution->found) {
		draft->modifiers.precise = encoding.precise;
		draft->modifiers.user = encoding.exclude_kernel && !encoding.exclude_user;
		draft->modifiers.kernel = encoding.exclude_user && !encoding.exclude_kernel;
	}
	return NULL;
}

static struct error *unknown_pmu(const struct resolution *resolution)
{
	const struct machine *machine = resolution->machine;
	g_autoptr(GPtrArray) families = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < machine->pmu_count; i++)
		g_ptr_array_add(families, pmu_family(&machine->pmus[i]));
	g_ptr_array_add(families, NULL);
	struct error *error = error_new("this machine has no PMU '%s'", resolution->event->head);
	const char *near = nearest_word(resolution->event->head, (char **)families->pdata);
	if (near)
		return error_advise(error, "did you mean '%s'?", near);
	return error_advise(error, "'cleanperf list pmu' shows those it has; virtual machines "
				   "often have no hardware PMU");
}

static struct error *unknown_event(struct resolution *resolution)
{
	const char *head = resolution->event->head, *colon = strchr(head, ':');
	g_autofree char *first = g_strndup(head, strcspn(head, ":"));
	struct builtin_event builtin;
	struct error *error = NULL;
	if (colon && builtin_event_find(first, &builtin) &&
	    (error = modifiers_add(&(struct modifiers){ 0 }, colon + 1)))
		return error;
	if (resolution->tracefs_failure)
		return g_steal_pointer(&resolution->tracefs_failure);
	g_autofree char *near = catalog_suggest(resolution->machine, head);
	if (resolution->event->terms && !colon && !near)
		return unknown_pmu(resolution);
	error = error_new(colon ? "no tracepoint or event has that name" :
				  "no event has that name");
	return near ? error_advise(error, "did you mean '%s'?", near) :
		      error_advise(error, "'cleanperf list' shows the events of this machine");
}

static struct error *finish_draft(const struct resolution *resolution, struct draft *draft)
{
	const struct event_syntax *event = resolution->event;
	struct modifiers of_name = draft->modifiers;
	draft->modifiers = event->modifiers;
	draft->modifiers.user |= of_name.user;
	draft->modifiers.kernel |= of_name.kernel;
	draft->modifiers.precise = MAX(draft->modifiers.precise, of_name.precise);
	draft->letters = g_strdup(event->modifier_text);
	draft->written = event->terms ?
				 g_strndup(event->text,
					   (size_t)(strrchr(event->text, '/') + 1 - event->text)) :
				 g_strdup(event->head);
	draft->event.group_name = g_strdup(event->group_name);
	return resolution->head_is_pmu ? NULL :
					 terms_apply(resolution->machine, event->terms, draft);
}

struct error *resolve_event(struct resolver *resolver, const struct event_syntax *event,
			    GPtrArray *drafts)
{
	static name_reader *const readers[] = {
		read_probe, read_builtin, read_set,	   read_breakpoint,  read_pmu,
		read_raw,   read_alias,	  read_tracepoint, read_vendor_name,
	};
	g_autoptr(GPtrArray) found = drafts_new();
	struct resolution resolution = {
		.resolver = resolver,
		.machine = resolver->machine,
		.event = event,
		.found = found,
	};
	struct error *error = NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(readers) && !error && !found->len; i++)
		error = readers[i](&resolution);
	if (!error && !found->len)
		error = unknown_event(&resolution);
	error_free(resolution.tracefs_failure);
	for (guint i = 0; i < found->len && !error; i++)
		error = finish_draft(&resolution, found->pdata[i]);
	if (error)
		return error_wrap(error, "cannot use the event '%s'", event->text);
	g_ptr_array_extend_and_steal(drafts, g_steal_pointer(&found));
	return NULL;
}
