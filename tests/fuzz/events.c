// Event syntax and sysfs terms, through the whole planner. The first line is a list of events. Each
// further line replaces one file of a small sysfs tree, in the order of `files`.
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "present/plan/explain.h"

#define PMU(path) "bus/event_source/devices/" path

static const struct {
	const char *path, *content;
} files[] = {
	{ PMU("cpu/events/loads"), "event=0xcd,ldlat=3" },
	{ PMU("cpu/format/event"), "config:0-7,32-35" },
	{ PMU("cpu/caps/pmu_name"), "ivybridge" },
	{ PMU("cpu/caps/max_precise"), "3" },
	{ PMU("uncore_imc_0/events/cas_count_read"), "event=4" },
	{ PMU("uncore_imc_0/events/cas_count_read.scale"), "6.103515625e-5" },
	{ PMU("uncore_imc_0/events/cas_count_read.unit"), "MiB" },
	{ PMU("uncore_imc_0/events/cas_count_read.per-pkg"), "1" },
	{ PMU("uncore_imc_0/cpumask"), "0,2" },
	{ "devices/system/cpu/online", "0-3" },
	{ "devices/system/cpu/modalias", "cpu:type:x86,ven0000fam0006mod003A" },
	{ "devices/system/cpu/cpu2/topology/physical_package_id", "1" },
	{ PMU("cpu/caps/branches"), "16" },
	{ PMU("cpu/format/ldlat"), "config1:0-15" },
	{ PMU("cpu/type"), "4" },
	{ PMU("uncore_imc_0/format/event"), "config:0-7" },
	{ PMU("uncore_imc_0/type"), "20" },
	{ "kernel/tracing/events/sched/sched_switch/id", "300" },
};

static void write_tree(const char *root, char **replacements)
{
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		g_autofree char *path = g_build_filename(root, files[i].path, NULL);
		g_autofree char *folder = g_path_get_dirname(path);
		const char *content = *replacements ? *replacements++ : "";

		g_mkdir_with_parents(folder, 0700);
		if (!g_file_set_contents_full(path, *content ? content : files[i].content, -1,
					      G_FILE_SET_CONTENTS_NONE, 0600, NULL))
			abort();
	}
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void plan_and_explain(const struct machine *machine, struct plan_request request,
			     const char *events, FILE *out)
{
	AUTO(plan_destroyp) struct plan *plan = NULL;

	request.selections = &(struct event_selection){ .list = events };
	request.selection_count = 1;
	error_free(plan_create(&request, machine, NULL, &plan));
	if (!plan)
		return;
	plan_explain_text(plan, out);
	plan_explain_json(plan, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct plan_request requests[] = {
		{ .purpose = PLAN_COUNTING },
		{ .purpose = PLAN_SAMPLING },
		{ .branch_filter = PERF_SAMPLE_BRANCH_COND, .data_addresses = true },
		{ .large_pebs = true, .scope = SCOPE_CPUS },
	};
	g_autofree char *text =
		g_strdup_printf("%.*s\n", (int)size, size ? (const char *)data : "");
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	g_autofree char *root = g_dir_make_tmp("cleanperf-fuzz-XXXXXX", NULL);
	AUTO(machine_destroyp) struct machine *machine = NULL;
	FILE *out = fopen("/dev/null", "we");

	write_tree(root, lines + 1);
	error_free(machine_describe_at(root, &machine));
	for (size_t i = 0; i < ARRAY_LEN(requests); i++)
		plan_and_explain(machine, requests[i], lines[0], out);
	(void)fclose(out);
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return 0;
}
