// Time that the samples do not stand for.
#include "present/quality/findings.h"

#define NOTABLE_UNCOVERED 10.0
#define NOTABLE_WAITING 50.0

// The CPU time that a clock's samples stand for, with those that were lost or left out.
static uint64_t clock_covers(const struct event_quality *quality)
{
	double period = quality->samples ? (double)quality->period / (double)quality->samples : 0;

	return (uint64_t)MIN(period * (double)(quality->taken + quality->lost), 1e19) +
	       quality->throttled_ns;
}

static void find_uncovered_time(struct findings *findings)
{
	const struct note_run *run = &findings->notes->run;
	uint64_t on_cpu = run->user_ns + run->system_ns, visible = on_cpu;
	bool user_only = true;

	for (size_t i = 0; i < findings->profile->event_count; i++) {
		const struct perf_event_attr *attr = findings->profile->events[i].attr;

		user_only &= attr->exclude_kernel || event_is_dummy(attr);
	}
	if (!on_cpu)
		return;
	if (user_only) {
		visible = run->user_ns;
		if (percent_of(run->system_ns, on_cpu) >= NOTABLE_UNCOVERED &&
		    on_cpu >= LEAST_TELLING_NS)
			findings_add(
				findings, FINDING_DOUBT, percent_of(run->system_ns, on_cpu),
				"samples miss %s of the CPU time (%.3g s in the kernel, which was not "
				"sampled; %s)",
				share_text(run->system_ns, on_cpu).text, seconds(run->system_ns),
				findings->notes->settings.flags & NOTE_USER_LEVEL_ONLY ?
					"record as root or set kernel.perf_event_paranoid to 1" :
					"leave out :u");
	}
	if (findings->clock && !findings->clock->attr->exclude_user &&
	    visible >= LEAST_TELLING_NS) {
		uint64_t missed = visible - MIN(visible, clock_covers(&findings->clock->quality));

		if (percent_of(missed, on_cpu) >= NOTABLE_UNCOVERED)
			findings_add(
				findings, FINDING_DOUBT, percent_of(missed, on_cpu),
				"samples miss about %s of the CPU time (%.3g s, as when short tasks end "
				"before their next sample; raise -F or record with -a)",
				share_text(missed, on_cpu).text, seconds(missed));
	}
	uint64_t waited = run->wall_ns - MIN(run->wall_ns, on_cpu);

	if (percent_of(waited, run->wall_ns) >= NOTABLE_WAITING && waited >= LEAST_TELLING_NS)
		findings_add(
			findings, FINDING_DOUBT, percent_of(waited, run->wall_ns),
			"samples miss %s of the wall time (%.3g s asleep or queued for a CPU; see where with "
			"-g -e sched:sched_switch)",
			share_text(waited, run->wall_ns).text, seconds(waited));
}

void check_coverage(struct findings *findings)
{
	find_uncovered_time(findings);
}
