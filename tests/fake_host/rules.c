// The kernel's checks of an attribute, after arch/x86/events of Linux 6.12. They share nothing with
// the planner, so that the two can disagree.
#include <errno.h>
#include <time.h>

#include "fake.h"

#define BRANCH(name) PERF_SAMPLE_BRANCH_##name
#define FIELD(name) PERF_SAMPLE_##name

static bool has_branches(const struct perf_event_attr *attr)
{
	return attr->sample_type & FIELD(BRANCH_STACK);
}

static bool excludes_anything(const struct perf_event_attr *attr)
{
	return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv ||
	       attr->exclude_idle || attr->exclude_host || attr->exclude_guest;
}

static int check_uncore(const struct fake_event *event, pid_t pid)
{
	bool invalid = pid != -1 || event->cpu < 0 || event->attr.sample_period ||
		       excludes_anything(&event->attr);

	return invalid ? EINVAL : 0;
}

static bool lbr_can_fix_ip(const struct perf_event_attr *attr)
{
	uint64_t filter = attr->branch_sample_type;
	uint64_t levels = (attr->exclude_user ? 0 : BRANCH(USER)) |
			  (attr->exclude_kernel ? 0 : BRANCH(KERNEL));

	return filter & BRANCH(ANY) && (!(filter & BRANCH(PLM_ALL)) ||
					(filter & (BRANCH(USER) | BRANCH(KERNEL))) == levels);
}

static bool follows_load_helper(const struct fake_event *event)
{
	g_autofree char *helper = pmu_read(event->pmu, "events", "mem-loads-aux");

	return !helper || event->leader->attr.config == 0x8203;
}

static int check_intel(const struct hardware *hardware, const struct fake_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t filter = has_branches(attr) ? attr->branch_sample_type : 0;

	if (attr->precise_ip > hardware->max_precise)
		return EOPNOTSUPP;
	if (attr->precise_ip && !attr->sample_period)
		return EINVAL;
	if (filter && attr->precise_ip > 1 && hardware->pebs_format < 2 && !lbr_can_fix_ip(attr))
		return EOPNOTSUPP;
	if (filter & BRANCH(CALL_STACK) && hardware->pebs_format < 2)
		return EOPNOTSUPP;
	if (filter & BRANCH(CALL_STACK) &&
	    filter & (BRANCH(ANY) | BRANCH(ANY_CALL) | BRANCH(ANY_RETURN) | BRANCH(COND)))
		return EINVAL;
	if (attr->config == 0x01cd && attr->sample_type & FIELD(DATA_SRC) &&
	    !follows_load_helper(event))
		return ENODATA;
	return 0;
}

static int check_ibs(const struct perf_event_attr *attr)
{
	if (has_branches(attr))
		return EOPNOTSUPP;
	return !attr->sample_period || excludes_anything(attr) ? EINVAL : 0;
}

static int check_amd(const struct hardware *hardware, const struct perf_event_attr *attr)
{
	uint64_t kinds = attr->branch_sample_type & ~(uint64_t)BRANCH(PLM_ALL);
	bool is_raw = attr->type == PERF_TYPE_RAW;

	if (attr->precise_ip > 2)
		return EOPNOTSUPP;
	if (attr->precise_ip) {
		bool forwarded = is_raw ? attr->config == 0x76 || attr->config == 0xc1 :
					  attr->type == PERF_TYPE_HARDWARE && !attr->config;

		return forwarded ? check_ibs(attr) : ENOENT;
	}
	if (!has_branches(attr))
		return 0;
	if (hardware->core == AMD_LBR)
		return kinds & (BRANCH(ABORT_TX) | BRANCH(IN_TX) | BRANCH(NO_TX) |
				BRANCH(CALL_STACK) | BRANCH(NO_FLAGS) | BRANCH(NO_CYCLES)) ?
			       EOPNOTSUPP :
			       0;
	bool valid = is_raw && attr->config == 0xc4 && !attr->freq &&
		     attr->sample_period > (uint64_t)hardware->branches && kinds == BRANCH(ANY);

	return valid ? 0 : EINVAL;
}

static int check_arm(const struct perf_event_attr *attr)
{
	return attr->exclude_idle || attr->branch_sample_type & BRANCH(CALL_STACK) ? EOPNOTSUPP : 0;
}

int rules_check(const struct hardware *hardware, const struct fake_event *event, pid_t pid)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->leader->pmu && event->leader->pmu != event->pmu)
		return EINVAL;
	if (event->pmu->is_uncore)
		return check_uncore(event, pid);
	if (event->cpu >= 0 && !cpu_list_has(&event->pmu->cpus, event->cpu))
		return ENOENT;
	if (hardware->lacks_extended_types && attr->type == PERF_TYPE_HARDWARE &&
	    attr->config >> PERF_PMU_TYPE_SHIFT)
		return ENOENT;
	if (is_part_of_slots(event) ? !is_slots(event->leader) :
				      event->leader->counters_taken == COUNTERS_PER_CORE)
		return EINVAL;
	if (has_branches(attr) && !(attr->branch_sample_type & ~(uint64_t)BRANCH(PLM_ALL)))
		return EINVAL;
	if (has_branches(attr) && !hardware->branches)
		return EOPNOTSUPP;
	if (hardware->core == ARM)
		return check_arm(attr);
	if (attr->use_clockid && attr->clockid != CLOCK_MONOTONIC &&
	    attr->clockid != CLOCK_MONOTONIC_RAW)
		return EINVAL;
	if (hardware->core == INTEL)
		return check_intel(hardware, event);
	return event->pmu->is_core ? check_amd(hardware, attr) : check_ibs(attr);
}

bool rules_allow_batching(const struct hardware *hardware, const struct perf_event_attr *attr)
{
	const uint64_t segment_registers = 0xfc00;
	uint64_t spoilers = FIELD(CALLCHAIN) | FIELD(STACK_USER) | FIELD(READ) | FIELD(RAW) |
			    FIELD(CGROUP) | FIELD(DATA_PAGE_SIZE) | FIELD(AUX);

	if (hardware->pebs_format < 3 || attr->use_clockid)
		spoilers |= FIELD(TIME);
	if (hardware->pebs_format < 4)
		spoilers |= FIELD(BRANCH_STACK);
	if (!attr->exclude_kernel || attr->sample_regs_user & segment_registers)
		spoilers |= FIELD(REGS_USER);
	if (attr->sample_regs_intr & segment_registers)
		spoilers |= FIELD(REGS_INTR);
	return hardware->pebs_format > 0 && !attr->freq &&
	       (attr->watermark || !attr->wakeup_events) && !(attr->sample_type & spoilers);
}
