#include "events/terms.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "events/builtin.h"
#include "events/near.h"

char **pmu_aliases(const struct pmu *pmu)
{
	static const char *const suffixes[] = { ".scale", ".unit", ".per-pkg", ".snapshot", NULL };
	g_autoptr(GStrvBuilder) aliases = g_strv_builder_new();
	g_auto(GStrv) files = pmu_list(pmu, "events");
	for (char **file = files; *file; file++) {
		const char *dot = strrchr(*file, '.');
		if (!dot || !g_strv_contains(suffixes, dot))
			g_strv_builder_add(aliases, *file);
	}
	return g_strv_builder_end(aliases);
}

char *pmu_find_alias(const struct pmu *pmu, const char *name)
{
	g_auto(GStrv) aliases = pmu_aliases(pmu);
	for (char **alias = aliases; *alias; alias++) {
		if (g_ascii_strcasecmp(*alias, name) == 0)
			return g_strdup(*alias);
	}
	return NULL;
}

bool raw_event_parse(const char *text, uint64_t *ret)
{
	if (text[0] != 'r')
		return false;
	g_autofree char *hex =
		g_strconcat(g_str_has_prefix(text, "r0x") ? "" : "0x", text + 1, NULL);
	return event_number_parse(hex, ret);
}

void draft_set_generic(const struct machine *machine, uint32_t type, uint64_t config,
		       struct draft *draft)
{
	draft->event.attr.type = type;
	draft->event.attr.config = config;
	if (machine->core_pmu_count > 1)
		draft->event.attr.config |= (uint64_t)draft->event.pmu->type << PERF_PMU_TYPE_SHIFT;
}

static struct error *term_number(const struct event_term *term, uint64_t min, uint64_t max,
				 uint64_t *ret)
{
	*ret = 1;
	if (term->value && !event_number_parse(term->value, ret))
		return error_advise(error_new("%s=%s is not a number", term->name, term->value),
				    "write it in decimal, or in hexadecimal after 0x");
	if (*ret < min || *ret > max)
		return error_advise(error_new("%s=%" PRIu64 " is out of range", term->name, *ret),
				    "give a value from %" PRIu64 " to %" PRIu64, min, max);
	return NULL;
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	if (g_str_equal(name, "config"))
		return &attr->config;
	if (g_str_equal(name, "config1"))
		return &attr->config1;
	return g_str_equal(name, "config2") ? &attr->config2 : NULL;
}

// A format looks like "config:0-7,32-35": the value's bits fill those places from the lowest up.
static struct error *apply_format(char *format, const struct event_term *term,
				  struct perf_event_attr *attr)
{
	char *ranges = strchr(format, ':');
	if (ranges)
		*ranges++ = '\0';
	__u64 *word = config_word(attr, format);
	if (!word || !ranges)
		return error_advise(error_new("the term %s lives in '%s', which is not supported",
					      term->name, format),
				    "use only terms in config, config1 and config2");
	struct cpu_list places; // Bit ranges are written just as CPU ranges are.
	struct error *error = cpu_list_parse(ranges, &places);
	if (error)
		return error_wrap(error, "read the format of %s from sysfs", term->name);
	uint64_t mask = places.bits[0], value;
	int width = __builtin_popcountll(mask);
	if ((error = term_number(term, 0, width == 64 ? UINT64_MAX : (1ULL << width) - 1, &value)))
		return error;
	*word &= ~mask;
	for (; mask; mask &= mask - 1, value >>= 1)
		*word |= (value & 1) << __builtin_ctzll(mask);
	return NULL;
}

// Sets *known if the term is a field of the event's encoding.
static struct error *apply_field(const struct event_term *term, struct draft *draft, bool *known)
{
	const struct pmu *pmu = draft->event.pmu;
	g_autofree char *format = pmu ? pmu_read(pmu, "format", term->name) : NULL;
	if (!format && config_word(&draft->event.attr, term->name))
		format = g_strconcat(term->name, ":0-63", NULL);
	*known = format != NULL;
	return format ? apply_format(format, term, &draft->event.attr) : NULL;
}

static struct error *apply_call_graph(const char *value, struct overrides *overrides)
{
	struct call_graph graph = { 0 };
	struct error *error = call_graph_parse(value, &graph);
	overrides->has_call_graph = true;
	overrides->call_graph = graph.mode;
	return error;
}

static const char *const setting_names[] = {
	"name",	     "period",	    "freq",    "call-graph", "stack-size",
	"max-stack", "branch_type", "inherit", "no-inherit", NULL,
};

static struct error *apply_setting(const struct event_term *term, struct draft *draft)
{
	struct overrides *overrides = &draft->overrides;
	const char *name = term->name;
	struct error *error = NULL;
	uint64_t number = 0;
	if (g_str_has_suffix(name, "inherit")) {
		error = term_number(term, 0, 1, &number);
		overrides->inherit = g_str_equal(name, "inherit") == (number == 1);
		overrides->no_inherit = !overrides->inherit;
	} else if (!term->value) {
		error = error_advise(error_new("the term %s needs a value", name), "write %s=VALUE",
				     name);
	} else if (g_str_equal(name, "name")) {
		g_free(draft->event.name);
		draft->event.name = g_strdup(term->value);
		draft->has_given_name = true;
	} else if (g_str_equal(name, "period")) {
		overrides->frequency = 0;
		error = term_number(term, 1, INT64_MAX, &overrides->period);
	} else if (g_str_equal(name, "freq")) {
		overrides->period = 0;
		error = term_number(term, 1, INT64_MAX, &overrides->frequency);
	} else if (g_str_equal(name, "call-graph")) {
		error = apply_call_graph(term->value, overrides);
	} else if (g_str_equal(name, "stack-size")) {
		error = term_number(term, 1, CALL_GRAPH_MAX_STACK_SIZE, &number);
		overrides->stack_size = (uint32_t)number;
	} else if (g_str_equal(name, "max-stack")) {
		error = term_number(term, 1, UINT16_MAX, &number);
		overrides->max_stack = (uint16_t)number;
	} else {
		overrides->has_branch_filter = true;
		if (!g_str_equal(term->value, "no"))
			error = branch_filter_parse(term->value, &overrides->branch_filter);
	}
	return error;
}

static char *read_property(const struct pmu *pmu, const char *alias, const char *property)
{
	g_autofree char *file = g_strconcat(alias, ".", property, NULL);
	return pmu_read(pmu, "events", file);
}

// Every CPU of a package would give the same count, so one of them speaks for it.
static void keep_one_cpu_per_package(const struct machine *machine, struct cpu_list *cpus)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct cpu_list kept = { 0 };
	CPU_LIST_FOR_EACH(cpu, cpus) {
		struct cpu_place place = machine_cpu_place(machine, cpu);
		if (g_hash_table_add(seen, g_strdup_printf("%d.%d", place.socket, place.die)))
			cpu_list_add(&kept, cpu);
	}
	*cpus = kept;
}

static struct error *apply_properties(const struct machine *machine, const char *alias,
				      struct draft *draft)
{
	const struct pmu *pmu = draft->event.pmu;
	g_autofree char *scale = read_property(pmu, alias, "scale");
	g_autofree char *per_package = read_property(pmu, alias, "per-pkg");
	g_autofree char *snapshot = read_property(pmu, alias, "snapshot");
	g_free(draft->counter.unit);
	draft->counter.unit = read_property(pmu, alias, "unit");
	draft->counter.snapshot = snapshot && !g_str_equal(snapshot, "0");
	if (per_package && !g_str_equal(per_package, "0")) {
		keep_one_cpu_per_package(machine, &draft->event.cpus);
		draft_add_reason(draft, "one CPU of each package reads it (per-pkg)");
	}
	if (!scale)
		return NULL;
	char *end;
	draft->event.scale = g_ascii_strtod(scale, &end);
	if (*end || !isfinite(draft->event.scale) || draft->event.scale <= 0)
		return error_advise(
			error_new("sysfs gives %s/%s the scale '%s'", pmu->name, alias, scale),
			"name the event by its terms in place of its name");
	return NULL;
}

static bool terms_give(const GPtrArray *terms, const char *name)
{
	for (guint i = 0; terms && i < terms->len; i++) {
		if (g_str_equal(((struct event_term *)terms->pdata[i])->name, name))
			return true;
	}
	return false;
}

// What the user gives beside a named event wins over its definition, wherever it stands.
static struct error *apply_alias(const struct machine *machine, const char *alias,
				 const GPtrArray *given, struct draft *draft)
{
	const struct pmu *pmu = draft->event.pmu;
	g_autofree char *definition = pmu_read(pmu, "events", alias);
	if (!definition)
		return error_new("cannot read %s/events/%s", pmu->directory, alias);
	g_autoptr(GPtrArray) terms = NULL;
	struct error *error = event_terms_parse(definition, &terms);
	for (guint i = 0; !error && i < terms->len; i++) {
		const struct event_term *term = terms->pdata[i];
		bool known = true;
		if (terms_give(given, term->name) && !g_str_equal(term->name, "event"))
			continue;
		if (term->value && g_str_equal(term->value, "?"))
			return error_advise(error_new("%s needs a value for %s", alias, term->name),
					    "write %s/%s,%s=VALUE/", pmu->name, alias, term->name);
		error = apply_field(term, draft, &known);
		if (!known)
			return error_new("sysfs defines %s with %s, a term that %s lacks", alias,
					 term->name, pmu->name);
	}
	return error ? error : apply_properties(machine, alias, draft);
}

struct error *terms_apply_alias(const struct machine *machine, const char *alias,
				struct draft *draft)
{
	return apply_alias(machine, alias, NULL, draft);
}

static struct error *unknown_term(const struct pmu *pmu, const char *name)
{
	static const char *const absent[] = {
		"time",	     "nr",	   "overwrite",	 "no-overwrite",
		"percore",   "aux-output", "aux-action", "aux-sample-size",
		"metric-id", "config3",	   "cpu",	 NULL,
	};
	if (g_strv_contains(absent, name))
		return error_advise(error_new("perf's term '%s' is not supported", name),
				    "leave it out");
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	strv_builder_add_all(builder, (const char *const *)setting_names);
	if (pmu) {
		g_auto(GStrv) fields = pmu_list(pmu, "format");
		g_auto(GStrv) aliases = pmu_aliases(pmu);
		strv_builder_add_all(builder, (const char *const *)fields);
		strv_builder_add_all(builder, (const char *const *)aliases);
	}
	g_auto(GStrv) names = g_strv_builder_end(builder);
	struct error *error =
		error_new("%s has no term or event '%s'", pmu ? pmu->name : "the event", name);
	const char *near = nearest_word(name, names);
	if (near)
		return error_advise(error, "did you mean '%s'?", near);
	return error_advise(error, "'cleanperf list pmu' shows each PMU's events and terms");
}

// Sets *known if `name` is an event of the draft's PMU.
static struct error *apply_event_name(const struct machine *machine, const char *name,
				      const GPtrArray *given, struct draft *draft, bool *known)
{
	const struct pmu *pmu = draft->event.pmu;
	struct builtin_event builtin;
	uint64_t raw;
	*known = true;
	g_autofree char *alias = pmu_find_alias(pmu, name);
	bool is_generic = pmu->is_core && builtin_event_find(name, &builtin) &&
			  builtin.type != PERF_TYPE_SOFTWARE;
	if (alias)
		return apply_alias(machine, alias, given, draft);
	if (is_generic)
		draft_set_generic(machine, builtin.type, builtin.config, draft);
	else if (raw_event_parse(name, &raw))
		draft->event.attr.config = raw;
	else
		*known = false;
	return NULL;
}

static struct error *apply_term(const struct machine *machine, const struct event_term *term,
				const GPtrArray *given, struct draft *draft)
{
	if (g_strv_contains(setting_names, term->name))
		return apply_setting(term, draft);
	// An event's name stands alone or after event=.
	bool names_event =
		term->value && g_str_equal(term->name, "event") && !g_ascii_isdigit(term->value[0]);
	const char *name = names_event ? term->value : term->name;
	bool known = false;
	struct error *error = names_event ? NULL : apply_field(term, draft, &known);
	if (!known && draft->event.pmu && (names_event || !term->value))
		error = apply_event_name(machine, name, given, draft, &known);
	return known ? error : unknown_term(draft->event.pmu, name);
}

struct error *terms_apply(const struct machine *machine, const GPtrArray *terms,
			  struct draft *draft)
{
	struct error *error = NULL;
	for (guint i = 0; terms && i < terms->len && !error; i++)
		error = apply_term(machine, terms->pdata[i], terms, draft);
	return error;
}
