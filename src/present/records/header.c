#include <inttypes.h>
#include <time.h>

#include "perfdata/section.h"
#include "present/records/attr_text.h"
#include "present/records/describe.h"
#include "present/records/record_line.h"

static void print_field(struct out *out, const char *key, const char *value)
{
	if (!value)
		return;
	out_printf(out, "# %s : ", key);
	print_clean(out, value);
	out_char(out, '\n');
}

static void print_storage(struct out *out, const struct recording *recording)
{
	const struct recording_storage *storage = &recording->storage;
	time_t modified = storage->modified;
	char date[64];

	if (modified && ctime_r(&modified, date))
		out_printf(out, "# captured on    : %s", date);
	out_text(out, "# header version : 1\n");
	if (!storage->pipe)
		out_printf(out,
			   "# data offset    : %" PRIu64 "\n# data size      : %" PRIu64
			   "\n# feat offset    : %" PRIu64 "\n",
			   storage->data_offset, storage->data_size,
			   storage->data_offset + storage->data_size);
}

static void print_machine(struct out *out, const struct features *features)
{
	g_auto(GStrv) argv = features_cmdline(features);
	uint32_t cpus[2];
	uint64_t memory;

	print_field(out, "hostname", features_string(features, FEATURE_HOSTNAME));
	print_field(out, "os release", features_string(features, FEATURE_OSRELEASE));
	print_field(out, "perf version", features_string(features, FEATURE_VERSION));
	print_field(out, "arch", features_string(features, FEATURE_ARCH));
	if (features_get(features, FEATURE_NRCPUS, cpus, sizeof(cpus)))
		out_printf(out, "# nrcpus online : %u\n# nrcpus avail : %u\n", cpus[1], cpus[0]);
	print_field(out, "cpudesc", features_string(features, FEATURE_CPUDESC));
	print_field(out, "cpuid", features_string(features, FEATURE_CPUID));
	if (features_get(features, FEATURE_TOTAL_MEM, &memory, sizeof(memory)))
		out_printf(out, "# total memory : %" PRIu64 " kB\n", memory);
	if (argv) {
		g_autofree char *line = g_strjoinv(" ", argv);
		print_field(out, "cmdline", line);
	}
}

static void print_events(struct out *out, const struct recording *recording)
{
	const struct recorded_event *end = recording->events + recording->event_count;

	for (const struct recorded_event *event = recording->events; event < end; event++) {
		out_text(out, "# event : name = ");
		print_clean(out, event->name);
		out_text(out, ", ");
		for (size_t i = 0; i < event->id_count; i++)
			out_printf(out, "%s %" PRIu64, i ? "," : ", id = {", event->ids[i]);
		out_text(out, event->id_count ? " }, " : ", ");
		attr_print(out, &event->attr, " = ");
		out_char(out, '\n');
	}
	for (const struct recorded_event *event = recording->events; event < end; event++) {
		if (event->group_size > 1) {
			out_text(out, "# group: ");
			describe_group(out, event);
		}
	}
}

static void print_topology(struct out *out, const struct features *features, bool full)
{
	AUTO(vec_clear) topology_list cpus = features_topology(features);

	if (cpus.count && !full)
		out_text(out, "# CPU_TOPOLOGY info available, use -I to display\n");
	for (size_t i = 0; full && i < cpus.count; i++) {
		const struct feature_cpu *cpu = &cpus.items[i];
		out_printf(out, "# CPU %zu: Core ID %d, Die ID %d, Socket ID %d\n", i, cpu->core,
			   cpu->die, cpu->socket);
	}
}

static void print_pmus(struct out *out, const struct features *features)
{
	AUTO(vec_clear) feature_pmu_list pmus = features_pmus(features);

	for (size_t i = 0; i < pmus.count; i++) {
		const struct feature_pmu *pmu = &pmus.items[i];

		out_text(out, i ? ", " : "# pmu mappings: ");
		print_clean(out, pmu->name);
		out_printf(out, " = %u%s", pmu->type, i + 1 == pmus.count ? "\n" : "");
	}
}

// In PMU_CAPS a PMU's name follows its capabilities.
static bool print_caps(struct out *out, struct cursor *cursor, const char *pmu)
{
	g_autoptr(GString) caps = g_string_new(NULL);
	const char *name, *value;
	uint32_t count;

	if (!cursor_u32(cursor, &count))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		if (!section_string(cursor, &name) || !section_string(cursor, &value))
			return false;
		g_string_append_printf(caps, "%s%s=%s", i ? ", " : "", name, value);
	}
	if (!pmu && !section_string(cursor, &pmu))
		return false;

	g_autofree char *line = g_strdup_printf("# %s pmu capabilities: %s", pmu, caps->str);
	print_clean(out, line);
	out_char(out, '\n');
	return true;
}

static void print_all_caps(struct out *out, const struct features *features)
{
	struct cursor core = section_cursor(features, FEATURE_CPU_PMU_CAPS);
	struct cursor others = section_cursor(features, FEATURE_PMU_CAPS);
	uint32_t count = 0;

	print_caps(out, &core, "cpu");
	cursor_u32(&others, &count);
	while (count && print_caps(out, &others, NULL))
		count--;
}

static void print_run(struct out *out, const struct features *features)
{
	struct feature_compression compression;
	struct feature_clock clock;
	uint64_t times[2];

	if (features->sections[FEATURE_BRANCH_STACK])
		out_text(out, "# contains samples with branch stack\n");
	if (features_get(features, FEATURE_SAMPLE_TIME, times, sizeof(times))) {
		for (size_t i = 0; i < ARRAY_LEN(times); i++)
			out_printf(out, "# time of %s sample : %" PRIu64 ".%06" PRIu64 "\n",
				   i ? "last" : "first", times[i] / NSEC_PER_SEC,
				   times[i] % NSEC_PER_SEC / NSEC_PER_USEC);
		out_printf(out, "# sample duration : %10.3f ms\n",
			   (double)(times[1] - times[0]) / 1e6);
	}
	if (features_get(features, FEATURE_COMPRESSED, &compression, sizeof(compression)))
		out_printf(out, "# compressed : Zstd, level = %u\n", compression.level);
	if (features_get(features, FEATURE_CLOCK_DATA, &clock, sizeof(clock)))
		out_printf(out, "# clockid: %u\n", clock.clockid);
}

static void print_notes(struct out *out, const struct recording *recording)
{
	const struct notes *notes = &recording->notes;

	if (notes->run.wall_ns)
		out_printf(out, "# workload : %.3f s wall, %.3f s user, %.3f s system\n",
			   (double)notes->run.wall_ns / 1e9, (double)notes->run.user_ns / 1e9,
			   (double)notes->run.system_ns / 1e9);
	for (size_t i = 0; i < notes->counters.count; i++)
		print_field(out, "counter", notes->counters.items[i].name);
	if (notes->counters.count)
		out_printf(out, "# counter read interval : %g ms\n",
			   (double)notes->settings.read_interval_ns / 1e6);
	for (size_t i = 0; i < notes->notices->len; i++)
		print_field(out, "notice", notes->notices->pdata[i]);
	if (recording->trailer)
		out_printf(out, "# stored names : %zu bytes\n",
			   g_bytes_get_size(recording->trailer));
	print_field(out, "incomplete", recording->damage);
}

void describe_header(struct out *out, const struct recording *recording, bool full)
{
	out_text(out, "# ========\n");
	print_storage(out, recording);
	print_machine(out, &recording->features);
	print_events(out, recording);
	print_topology(out, &recording->features, full);
	print_pmus(out, &recording->features);
	print_run(out, &recording->features);
	print_all_caps(out, &recording->features);
	print_notes(out, recording);
	out_text(out, "# ========\n#\n");
}
