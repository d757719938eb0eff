#include "events/catalog.h"

#include "events/boxes.h"
#include "events/builtin.h"
#include "events/cpu_model.h"
#include "events/dynamic/arguments.h"
#include "events/feature_probe.h"
#include "events/metric/definitions.h"
#include "events/near.h"
#include "events/pfm.h"
#include "events/sets.h"
#include "events/terms.h"
#include "host/tracefs.h"

struct catalog_builder {
	struct catalog *catalog;
	const struct machine *machine;
	struct host *host;
};

static struct catalog_entry *add_entry(struct catalog_builder *builder, enum event_kind kind,
				       const char *name)
{
	catalog_entry_list *entries = &builder->catalog->entries;
	struct catalog_entry entry = { .kind = kind, .name = g_strdup(name), .available = true };
	vec_push(entries, entry);
	return &entries->items[entries->count - 1];
}

static void add_builtin(struct catalog_builder *builder, enum event_kind kind, const char *name)
{
	struct builtin_event event;
	builtin_event_find(name, &event);
	struct catalog_entry *entry = add_entry(builder, kind, name);
	entry->alias = g_strdup(event.alias);
	if (event.tool)
		entry->description = g_strdup("measured by stat itself");
	if (kind != KIND_SOFTWARE)
		entry->available = probe_generic_event(builder->machine, builder->host, event.type,
						       event.config);
}

static void add_builtins(struct catalog_builder *builder, enum event_kind kind)
{
	uint32_t type = kind == KIND_HARDWARE ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
	for (const struct builtin_event *event = builtin_events(); event->name; event++) {
		if (event->type == type)
			add_builtin(builder, kind, event->name);
	}
}

static void add_cache_events(struct catalog_builder *builder, enum event_kind kind)
{
	g_auto(GStrv) names = builtin_cache_event_names();
	for (char **name = names; *name; name++)
		add_builtin(builder, kind, *name);
}

// A family's boxes are listed once, under the name that merges them.
static void add_pmu_events(struct catalog_builder *builder, enum event_kind kind)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < builder->machine->pmu_count; i++) {
		const struct pmu *pmu = &builder->machine->pmus[i];
		g_autofree char *family = pmu_family(pmu);
		if (!g_hash_table_add(seen, g_strdup(family)))
			continue;
		g_auto(GStrv) aliases = pmu_aliases(pmu);
		for (char **alias = aliases; *alias; alias++) {
			g_autofree char *name = g_strdup_printf("%s/%s/", family, *alias);
			struct catalog_entry *entry = add_entry(builder, kind, name);
			entry->alias = g_strdup(*alias);
			entry->description = pmu_read(pmu, "events", *alias);
		}
		g_auto(GStrv) fields = pmu_list(pmu, "format");
		if (*fields) {
			g_autofree char *name = g_strdup_printf("%s/TERM=VALUE,.../", family);
			g_autofree char *terms = g_strjoinv(", ", fields);
			struct catalog_entry *entry = add_entry(builder, kind, name);
			entry->description = g_strconcat("terms: ", terms, NULL);
			entry->is_pattern = true;
		}
	}
}

static void add_sets(struct catalog_builder *builder, enum event_kind kind)
{
	for (const struct event_set *set = event_sets(); set->name; set++) {
		g_autofree char *counters = event_set_counters(set, builder->machine);
		struct catalog_entry *entry = add_entry(builder, kind, set->name);
		entry->available = counters != NULL;
		entry->description = counters ?
					     g_strconcat(set->description, ": ", counters, NULL) :
					     g_strdup(set->remedy);
	}
}

bool machine_pfm_prefix(const struct machine *machine, const char **prefix)
{
	const struct pmu *cpu = machine_find_pmu(machine, "cpu");
	*prefix = machine->is_foreign ? cpu_model_of(machine, cpu).pfm_prefix : NULL;
	return *prefix || !machine->is_foreign;
}

static void add_vendor_event(const char *name, const char *description, void *builder)
{
	add_entry(builder, KIND_VENDOR, name)->description = g_strdup(description);
}

static void add_vendor_events(struct catalog_builder *builder, enum event_kind kind)
{
	const char *prefix;
	if (builder->machine->core_pmu_count && machine_pfm_prefix(builder->machine, &prefix))
		pfm_visit_events(prefix, add_vendor_event, builder);
}

static void add_tracepoints(struct catalog_builder *builder, enum event_kind kind)
{
	AUTO(tracefs_closep) struct tracefs *tracefs = NULL;
	builder->catalog->tracefs_failure = tracefs_open(builder->machine, &tracefs);
	if (builder->catalog->tracefs_failure)
		return;
	g_auto(GStrv) names = tracefs_match(tracefs, "*", "*");
	for (char **name = names; *name; name++)
		add_entry(builder, kind, *name);
}

static void add_metrics(struct catalog_builder *builder, enum event_kind kind)
{
	AUTO(metric_definitions_clear)
	struct metric_definitions all = metric_definitions_of(builder->machine);
	for (guint i = 0; i < all.names->len; i++) {
		const char *name = all.names->pdata[i];
		const char *text = metric_definitions_get(&all, "", name, "");
		add_entry(builder, kind, name + (*name == '@'))->description =
			*name == '@' ? g_strconcat("a group of ", text, NULL) : g_strdup(text);
	}
}

static char *describe_usdt_fields(const struct usdt_site *site)
{
	struct usdt_argument arguments[USDT_MOST_ARGUMENTS];
	size_t count = usdt_arguments(site->arguments, arguments);
	GString *text = g_string_new(count ? "" : "no arguments");
	for (size_t i = 0; i < count; i++) {
		g_string_append_printf(text, "%sarg%zu (%s)", i ? ", " : "", i,
				       arguments[i].place ? arguments[i].type :
							    "cannot be fetched");
		g_free(arguments[i].place);
		g_free(arguments[i].type);
	}
	return g_string_free(text, false);
}

struct error *catalog_add_usdt(struct catalog *catalog, const char *binary)
{
	AUTO(probed_file_clear) struct probed_file file = { 0 };
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	struct error *error = probed_file_open(binary, &file);
	if (!error && !file.usdt_sites.count)
		return error_advise(error_new("%s has no USDT probes", file.path),
				    "uprobe:%s:FUNCTION probes any function", binary);
	vec_for_each(site, &file.usdt_sites) {
		g_autofree char *raw =
			g_strjoin(":", "usdt", binary, site->provider, site->name, NULL);
		g_autofree char *name = text_clean(raw);
		if (g_hash_table_contains(seen, name))
			continue;
		struct catalog_entry *entry =
			add_entry(&(struct catalog_builder){ catalog }, KIND_USDT, name);
		entry->description = describe_usdt_fields(site);
		g_hash_table_add(seen, entry->name);
	}
	return error;
}

void catalog_entry_clear(struct catalog_entry *entry)
{
	g_free(entry->name);
	g_free(entry->alias);
	g_free(entry->description);
}

struct catalog *catalog_create(const struct machine *machine, struct host *host, unsigned int kinds)
{
	static void (*const adders[KIND_COUNT])(struct catalog_builder *, enum event_kind) = {
		[KIND_HARDWARE] = add_builtins,
		[KIND_SOFTWARE] = add_builtins,
		[KIND_CACHE] = add_cache_events,
		[KIND_PMU] = add_pmu_events,
		[KIND_SET] = add_sets,
		[KIND_VENDOR] = add_vendor_events,
		[KIND_TRACEPOINT] = add_tracepoints,
		[KIND_METRIC] = add_metrics,
	};
	struct catalog_builder builder = { g_new0(struct catalog, 1), machine, host };
	for (enum event_kind kind = 0; kind < KIND_COUNT; kind++) {
		if (kinds >> kind & 1 && adders[kind])
			adders[kind](&builder, kind);
	}
	return builder.catalog;
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	vec_for_each(entry, &catalog->entries)
		catalog_entry_clear(entry);
	vec_free(&catalog->entries);
	error_free(catalog->tracefs_failure);
	g_free(catalog);
}

char *catalog_suggest(const struct machine *machine, const char *misspelt)
{
	AUTO(catalog_destroyp)
	struct catalog *catalog = catalog_create(machine, NULL, ALL_EVENT_KINDS);
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (guint i = 0; i < catalog->entries.count; i++) {
		struct catalog_entry *entry = &catalog->entries.items[i];
		// A tracepoint's name without its system is no misspelling, but as good a hint.
		if (entry->kind == KIND_TRACEPOINT &&
		    g_str_equal(strchr(entry->name, ':') + 1, misspelt))
			return g_strdup(entry->name);
		g_ptr_array_add(names, entry->name);
		if (entry->alias)
			g_ptr_array_add(names, entry->alias);
	}
	g_ptr_array_add(names, NULL);
	return g_strdup(nearest_word(misspelt, (char **)names->pdata));
}
