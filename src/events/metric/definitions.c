#include "events/metric/definitions.h"

#include "events/cpu_model.h"
#include "host/sysfs.h"

static const char built_in[] = {
#include "events/metrics_text.h"
};

static void add_arm_traits(const struct machine *machine, GString *traits)
{
	// By the implementer and the part in MIDR_EL1.
	static const struct {
		uint32_t id;
		const char *name;
	} cores[] = { { 0x4100d400, "neoverse-v1" },
		      { 0x4100d490, "neoverse-n2" },
		      { 0x4100d4f0, "neoverse-v2" } };
	g_autofree char *text = sysfs_read(
		"%s/devices/system/cpu/cpu0/regs/identification/midr_el1", machine->sysfs);
	uint32_t midr = (uint32_t)g_ascii_strtoull(text ?: "0", NULL, 16);

	for (size_t i = 0; i < ARRAY_LEN(cores); i++) {
		if ((midr & 0xff00fff0) == cores[i].id)
			g_string_append_printf(traits, " %s r%up%u", cores[i].name, midr >> 20 & 15,
					       midr & 15);
	}
}

static char **traits_of(const struct machine *machine)
{
	const struct pmu *pmu =
		machine_find_pmu(machine, "cpu_core") ?: machine_first_core_pmu(machine);
	g_autofree char *name = pmu ? pmu_read(pmu, "caps", "pmu_name") : NULL;
	g_autoptr(GString) traits = g_string_new("any");

	if (name)
		g_string_append_printf(traits, " %s", name);
	if (pmu && g_str_equal(cpu_model_of(machine, pmu).title, "AMD Zen 4"))
		g_string_append(traits, " zen4");
	// Zen 6 shares the family.
	if (pmu && machine->vendor == VENDOR_AMD && machine->family == 0x1a &&
	    machine->model < 0x80 && machine->model >> 4 != 5)
		g_string_append(traits, " zen5");
	if (pmu && machine->arch == MACHINE_ARM64)
		add_arm_traits(machine, traits);
	if (sysfs_read_number(0, "%s/devices/system/cpu/smt/active", machine->sysfs) > 0)
		g_string_append(traits, " smt");
	return g_strsplit(g_string_ascii_down(traits)->str, " ", -1);
}

// A title has alternatives between commas, each of traits that must all hold.
static bool applies(const struct metric_definitions *definitions, const char *title)
{
	g_autofree char *lower = g_ascii_strdown(title, -1);
	g_auto(GStrv) alternatives = g_strsplit(lower, ",", -1);

	for (char **alternative = alternatives; *alternative; alternative++) {
		g_auto(GStrv) traits = g_strsplit(*alternative, " ", -1);
		char **trait = traits;

		while (*trait &&
		       (!**trait ||
			g_strv_contains((const char *const *)definitions->traits, *trait)))
			trait++;
		if (!*trait)
			return true;
	}
	return false;
}

void metric_definitions_set(struct metric_definitions *definitions, const char *key,
			    const char *text)
{
	bool is_new = g_hash_table_replace(definitions->texts, g_ascii_strdown(key, -1),
					   g_strstrip(g_strdup(text)));

	if (is_new && *key != '_' && !strchr(key, '.'))
		g_ptr_array_add(definitions->names, g_strdup(key));
}

struct error *metric_definitions_read(struct metric_definitions *definitions, const char *text)
{
	g_autoptr(GKeyFile) file = g_key_file_new();
	g_autoptr(GError) failure = NULL;
	// Lines before the first title are for any machine.
	g_autofree char *titled = g_strconcat("[any]\n", text, NULL);

	if (!g_key_file_load_from_data(file, titled, (gsize)-1, G_KEY_FILE_NONE, &failure))
		return error_advise(error_new("%s", failure->message),
				    "write lines such as: ipc = instructions / cycles");
	g_auto(GStrv) titles = g_key_file_get_groups(file, NULL);

	for (char **title = titles; *title; title++) {
		g_auto(GStrv) keys = applies(definitions, *title) ?
					     g_key_file_get_keys(file, *title, NULL, NULL) :
					     NULL;

		for (char **key = keys; key && *key; key++) {
			g_autofree char *value = g_key_file_get_value(file, *title, *key, NULL);

			metric_definitions_set(definitions, *key, value);
		}
	}
	return NULL;
}

struct metric_definitions metric_definitions_of(const struct machine *machine)
{
	struct metric_definitions definitions = {
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		g_ptr_array_new_with_free_func(g_free), traits_of(machine)
	};
	g_autoptr(GString) text = g_string_new(built_in);

	// The formulas are those of the large cores.
	if (machine_find_pmu(machine, "cpu_core"))
		g_string_replace(text, "\"cpu/", "\"cpu_core/", 0);
	error_free(metric_definitions_read(&definitions, text->str));
	return definitions;
}

const char *metric_definitions_get(const struct metric_definitions *definitions, const char *before,
				   const char *name, const char *after)
{
	g_autoptr(GString) key = g_string_new(NULL);

	g_string_printf(key, "%s%s%s", before, name, after);
	return g_hash_table_lookup(definitions->texts, g_string_ascii_down(key)->str);
}

void metric_definitions_clear(struct metric_definitions *definitions)
{
	g_hash_table_unref(definitions->texts);
	g_ptr_array_unref(definitions->names);
	g_strfreev(definitions->traits);
}
