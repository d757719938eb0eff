#include "present/plan/machine_report.h"

#include "events/cpu_model.h"
#include "present/plan/lines.h"

// perf's titles, which scripts search for.
static const char *const kind_titles[KIND_COUNT] = {
	[KIND_HARDWARE] = "Hardware event",
	[KIND_SOFTWARE] = "Software event",
	[KIND_CACHE] = "Hardware cache event",
	[KIND_PMU] = "Kernel PMU event",
	[KIND_SET] = "Named set",
	[KIND_VENDOR] = "Vendor event",
	[KIND_TRACEPOINT] = "Tracepoint event",
	[KIND_METRIC] = "Metric",
	[KIND_USDT] = "USDT probe",
};

static void print_entry(const struct catalog_entry *entry, bool describe, FILE *out)
{
	g_autofree char *names = g_strjoin(" OR ", entry->name, entry->alias, NULL);
	plan_print_line(out, "  %-50s [%s%s]", names, kind_titles[entry->kind],
			entry->available ? "" : ", not on this machine");
	if (describe && entry->description)
		plan_print_wrapped(out, g_strdup("      "), entry->description);
}

static json_t *json_entry(const struct catalog_entry *entry)
{
	return json_pack("{s:o, s:o, s:s, s:o, s:b}", "EventName", plan_json_text(entry->name),
			 "EventAlias", plan_json_text(entry->alias), "EventType",
			 kind_titles[entry->kind], "BriefDescription",
			 plan_json_text(entry->description), "Available", entry->available);
}

void catalog_print(const struct catalog *catalog, enum list_style style, FILE *out)
{
	json_t *array = style == LIST_JSON ? json_array() : NULL;
	for (guint i = 0; i < catalog->entries.count; i++) {
		const struct catalog_entry *entry = &catalog->entries.items[i];
		if (array) {
			json_array_append_new(array, json_entry(entry));
		} else if (style != LIST_NAMES) {
			if (i && entry[-1].kind != entry->kind)
				(void)fputc('\n', out);
			print_entry(entry, style == LIST_DESCRIBED, out);
		} else if (entry->available && !entry->is_pattern) {
			plan_print_line(out, "%s", entry->name);
		}
	}
	if (array)
		plan_print_json(out, array);
}

static void print_finding(const struct diagnosis *finding, FILE *out)
{
	plan_print_wrapped(
		out, g_strdup_printf("%-3s  %-18s", finding->works ? "yes" : "no", finding->topic),
		finding->detail);
	if (finding->remedy)
		plan_print_wrapped(out, g_strdup_printf("%26s", "->"), finding->remedy);
}

void findings_print_text(const struct machine *machine, const diagnosis_list *findings, FILE *out)
{
	if (machine->is_foreign)
		plan_print_line(out, "%s: %s, %d CPUs, from sysfs alone", machine->sysfs,
				machine_cpu_title(machine), cpu_list_count(&machine->online));
	else
		plan_print_line(out, "This machine: %s, %d CPUs, perf_event_paranoid %d, %s",
				machine_cpu_title(machine), cpu_list_count(&machine->online),
				machine->paranoid,
				machine->cap_perfmon ? "privileged" : "unprivileged");
	(void)fputc('\n', out);
	for (guint i = 0; i < findings->count; i++)
		print_finding(&findings->items[i], out);
}

void findings_print_json(const struct machine *machine, const diagnosis_list *findings, FILE *out)
{
	json_t *array = json_array();
	for (guint i = 0; i < findings->count; i++) {
		const struct diagnosis *finding = &findings->items[i];
		json_array_append_new(array, json_pack("{s:s, s:b, s:o, s:o}", "topic",
						       finding->topic, "works", finding->works,
						       "detail", plan_json_text(finding->detail),
						       "remedy", plan_json_text(finding->remedy)));
	}
	plan_print_json(out, json_pack("{s:s, s:i, s:i, s:o}", "cpu", machine_cpu_title(machine),
				       "cpus", cpu_list_count(&machine->online), "paranoid",
				       machine->paranoid, "findings", array));
}
