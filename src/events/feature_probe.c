#include "events/feature_probe.h"

#include "events/refusal.h"

int probe_event(struct host *host, const struct perf_event_attr *attr, int cpu)
{
	struct perf_event_attr idle = *attr;
	idle.disabled = 1;
	idle.enable_on_exec = 0;
	int fd = host->open_event(host, &idle, cpu < 0 ? 0 : -1, cpu, -1, 0);
	if (fd < 0)
		return -fd;
	host->close_event(host, fd);
	return 0;
}

static struct perf_event_attr user_level_event(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){
		.size = PERF_ATTR_SIZE_VER7,
		.type = type,
		.config = config,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

bool probe_generic_event(const struct machine *machine, struct host *host, uint32_t type,
			 uint64_t config)
{
	struct perf_event_attr attr = user_level_event(type, config);
	attr.exclude_guest = 1;
	int errnum = host ? probe_event(host, &attr, -1) : 0;
	if (!host || refusal_is_denial(errnum))
		return machine->core_pmu_count > 0;
	return errnum == 0;
}

static void probe_record_features(struct host *host, const struct perf_event_attr *dummy,
				  struct abilities *abilities)
{
	struct perf_event_attr attr = *dummy;
	attr.mmap = attr.mmap2 = attr.build_id = 1;
	abilities->build_ids = !probe_event(host, &attr, -1);

	attr = *dummy;
	attr.read_format = PERF_FORMAT_LOST;
	abilities->lost_counts = !probe_event(host, &attr, -1);

	attr = *dummy;
	attr.ksymbol = attr.bpf_event = 1;
	abilities->kernel_symbols = !probe_event(host, &attr, -1);

	attr = *dummy;
	attr.inherit = 1;
	attr.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID;
	abilities->inherited_reads = !probe_event(host, &attr, -1);
}

struct error *probe_abilities(const struct machine *machine, struct host *host,
			      enum plan_purpose purpose, struct abilities *ret)
{
	bool privileged = machine->cap_perfmon || (machine->is_foreign && !host);
	*ret = (struct abilities){
		.kernel_level = privileged || machine->paranoid <= 1,
		.cpu_wide = privileged || machine->paranoid <= 0,
		.build_ids = true,
		.lost_counts = true,
		.kernel_symbols = true,
		.inherited_reads = true,
	};
	if (!host)
		return NULL;
	// Capabilities mislead inside a user namespace, and a security module may refuse too.
	struct perf_event_attr dummy = user_level_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_event_attr with_kernel = dummy;
	with_kernel.exclude_kernel = 0;
	ret->kernel_level = !probe_event(host, &with_kernel, -1);
	ret->cpu_wide &= ret->kernel_level;
	int errnum = ret->kernel_level ? 0 : probe_event(host, &dummy, -1);
	if (errnum)
		return refuse_all_events(machine, errnum);
	if (purpose == PLAN_SAMPLING)
		probe_record_features(host, &dummy, ret);
	return NULL;
}
