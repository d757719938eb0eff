#include "capture/description.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/io.h"
#include "binary/binaries.h"
#include "binary/binary.h"

#include "host/tracefs.h"
#include "version.h"

struct recording *describe_rings(const struct opened_plan *opened)
{
	const struct plan *plan = opened->plan;
	g_autofree struct recorded_event *events =
		g_new0(struct recorded_event, plan->ring_event_count);
	g_autofree uint64_t *ids = g_new(uint64_t, opened->count);
	size_t next = 0;

	for (size_t i = 0; i < plan->ring_event_count; i++) {
		const struct plan_event *event = &plan->events[i];

		events[i].attr = event->attr;
		events[i].name = event->name;
		events[i].group_size = event->group_size > 1 ? (uint32_t)event->group_size : 0;
		events[i].group_name = event->group_name;
		events[i].ids = ids + next;
		for (; next < opened->count && opened->descriptors[next].event == i; next++)
			events[i].ids[events[i].id_count++] = opened->descriptors[next].id;
	}
	return recording_create_live(events, plan->ring_event_count, &(struct features){ 0 });
}

static void leave_out_internal_fields(const struct plan_event *event, bool raw_stacks,
				      struct perf_event_attr *attr)
{
	if (event->waits) {
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
	} else if (event->unwind && raw_stacks) {
		// perf would show the kernel's user frames and then its own unwinding of the same.
		attr->exclude_callchain_user = true;
		return;
	}
	if (event->unwind) {
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = 0;
		attr->exclude_callchain_user = false;
	}
	if (event->registers_are_internal) {
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = 0;
	}
	// perf would take the file for one of call graphs.
	if (event->callchain_is_internal)
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
}

static void describe_processor(const struct machine *machine, struct features *features)
{
	g_autofree struct feature_cpu *cpus = g_new(struct feature_cpu, machine->possible_cpus);
	uint32_t counts[] = { machine->possible_cpus, cpu_list_count(&machine->online) };

	for (int cpu = 0; cpu < machine->possible_cpus; cpu++) {
		struct cpu_place place = machine_cpu_place(machine, cpu);

		cpus[cpu] = (struct feature_cpu){ .socket = place.socket,
						  .die = place.die,
						  .core = place.core };
	}
	features_set(features, FEATURE_NRCPUS, counts, sizeof(counts));
	features_set_topology(features, cpus, machine->possible_cpus);
	if (machine->vendor != VENDOR_UNKNOWN) {
		g_autofree char *id = g_strdup_printf(
			"%s,%u,%u,0",
			machine->vendor == VENDOR_INTEL ? "GenuineIntel" : "AuthenticAMD",
			machine->family, machine->model);
		features_set_string(features, FEATURE_CPUID, id);
	}
}

static void describe_system(const char *const *command_line, struct features *features)
{
	struct utsname system;
	struct sysinfo memory;

	uname(&system);
	sysinfo(&memory);

	uint64_t memory_kb = (uint64_t)memory.totalram * memory.mem_unit / 1024;
	features_set_string(features, FEATURE_HOSTNAME, system.nodename);
	features_set_string(features, FEATURE_OSRELEASE, system.release);
	features_set_string(features, FEATURE_ARCH, system.machine);
	features_set_string(features, FEATURE_VERSION, "cleanperf " CLEANPERF_VERSION);
	features_set(features, FEATURE_TOTAL_MEM, &memory_kb, sizeof(memory_kb));
	if (command_line)
		features_set_cmdline(features, command_line);
}

static char **read_capabilities(const struct pmu *pmu)
{
	g_auto(GStrv) names = pmu_list(pmu, "caps");
	g_autoptr(GStrvBuilder) pairs = g_strv_builder_new();

	for (char **name = names; *name; name++) {
		g_autofree char *value = pmu_read(pmu, "caps", *name);

		g_strv_builder_add(pairs, *name);
		g_strv_builder_add(pairs, value ?: "");
	}
	return g_strv_builder_end(pairs);
}

static void describe_capabilities(const struct machine *machine, struct features *features)
{
	g_autofree struct feature_pmu_caps *pmus =
		g_new(struct feature_pmu_caps, machine->pmu_count);
	size_t count = 0;

	for (const struct pmu *pmu = machine->pmus; pmu < machine->pmus + machine->pmu_count; pmu++)
		if (pmu->is_core)
			pmus[count++] = (struct feature_pmu_caps){
				pmu->name, (const char *const *)read_capabilities(pmu)
			};
	features_set_pmu_caps(features, pmus, count);
	while (count)
		g_strfreev((char **)pmus[--count].caps);
}

static void describe_pmus(const struct machine *machine, struct features *features)
{
	g_autofree struct feature_pmu *pmus = g_new(struct feature_pmu, machine->pmu_count);

	for (size_t i = 0; i < machine->pmu_count; i++)
		pmus[i] = (struct feature_pmu){ machine->pmus[i].type, machine->pmus[i].name };
	features_set_pmus(features, pmus, machine->pmu_count);
}

static void describe_clock(const struct sample_clock *clock, struct features *features)
{
	if (clock->id == PLAN_PERF_CLOCK)
		return;

	uint64_t resolution_ns = 1;
	struct feature_clock moment = {
		.version = 1,
		.clockid = clock->id,
		.wall_ns = clock_ns(CLOCK_REALTIME),
		.clock_ns = sample_clock_now(clock),
	};
	features_set(features, FEATURE_CLOCKID, &resolution_ns, sizeof(resolution_ns));
	features_set(features, FEATURE_CLOCK_DATA, &moment, sizeof(moment));
}

static struct error *read_event_file(const struct tracefs *tracefs, const char *name,
				     GPtrArray *texts)
{
	g_autofree char *path = g_build_filename(tracefs_root(tracefs), "events", name, NULL);
	g_autoptr(GError) failure = NULL;
	char *text;

	if (!g_file_get_contents(path, &text, NULL, &failure))
		return error_new("%s", failure->message);
	g_ptr_array_add(texts, text);
	return NULL;
}

static const char *last_text(const GPtrArray *texts)
{
	return texts->pdata[texts->len - 1];
}

static struct error *describe_tracepoints(const struct plan *plan, struct features *features)
{
	AUTO(vec_clear) VEC(struct feature_tracepoint) tracepoints = { 0 };
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	AUTO(tracefs_closep) struct tracefs *tracefs = NULL;
	struct error *err;

	for (size_t i = 0; i < plan->ring_event_count; i++) {
		const char *name = plan->events[i].tracepoint;
		struct feature_tracepoint tracepoint;

		if (!name)
			continue;
		if (!tracefs && ((err = tracefs_open(plan->machine, &tracefs)) ||
				 (err = read_event_file(tracefs, "header_page", texts)) ||
				 (err = read_event_file(tracefs, "header_event", texts))))
			return err;
		g_ptr_array_add(texts, g_strndup(name, strcspn(name, ":")));
		tracepoint.system = last_text(texts);

		g_autofree char *file =
			g_build_filename(tracepoint.system, strchr(name, ':') + 1, "format", NULL);
		if ((err = read_event_file(tracefs, file, texts)))
			return err;
		tracepoint.format = last_text(texts);
		vec_push(&tracepoints, tracepoint);
	}
	if (tracepoints.count)
		features_set_tracing_data(features, texts->pdata[0], texts->pdata[1],
					  tracepoints.items, tracepoints.count);
	return NULL;
}

struct error *describe_output(const struct plan *plan, const struct recording *rings,
			      const struct capture_options *options,
			      const struct sample_clock *clock, struct recording **ret)
{
	g_autofree struct recorded_event *events =
		g_memdup2(rings->events, rings->event_count * sizeof(*events));
	struct features features = { 0 };

	for (size_t i = 0; i < rings->event_count; i++)
		leave_out_internal_fields(&plan->events[i], options->raw_stacks, &events[i].attr);
	describe_system(options->output.command_line, &features);
	describe_processor(plan->machine, &features);
	describe_pmus(plan->machine, &features);
	describe_capabilities(plan->machine, &features);
	describe_clock(clock, &features);

	struct error *err = describe_tracepoints(plan, &features);
	if (!err)
		*ret = recording_create_live(events, rings->event_count, &features);
	features_clear(&features);
	return err;
}

void describe_binaries(struct binaries *pool, struct features *features)
{
	AUTO(vec_clear) build_id_list ids = { 0 };

	for (size_t i = 0, count = binaries_count(pool); i < count; i++) {
		struct binary *binary = binaries_at(pool, i);
		struct binary_id id = binary_build_id(binary);
		struct feature_build_id entry = {
			.cpumode = binary_kind_uses_file_offsets(binary_kind(binary)) ?
					   PERF_RECORD_MISC_USER :
					   PERF_RECORD_MISC_KERNEL,
			.size = id.size,
			.path = binary_path(binary),
		};

		memcpy(entry.bytes, id.bytes, id.size);
		if (id.size)
			vec_push(&ids, entry);
	}
	features_set_build_ids(features, ids.items, ids.count);
}
