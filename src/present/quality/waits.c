// How to read a profile that holds waits.
#include "present/quality/findings.h"

#define NOTABLE_IDLE_PERCENT 25.0
#define NOTABLE_UNPOLLED_PERCENT 5.0

static void find_idle_threads(struct findings *findings, uint32_t event)
{
	const struct view_event *viewed = &findings->view->events[event];
	uint64_t idle = viewed->of_idle_threads.period;
	uint64_t all = findings->profile->events[event].quality.period;
	unsigned int count = g_hash_table_size(findings->profile->idle_threads);
	// A store does not keep threads apart.
	g_autofree char *number = count ? g_strdup_printf("%u ", count) : g_strdup("");

	if (!findings->view->filter.exclude_idle && percent_of(idle, all) >= NOTABLE_IDLE_PERCENT)
		findings_add(findings, FINDING_NOTE, 0,
			     "%s of %s is in %sidle thread%s (--exclude-idle leaves %s out)",
			     share_text(idle, all).text, findings->profile->events[event].name,
			     number, count == 1 ? "" : "s", count == 1 ? "it" : "them");
}

static void find_unpolled_time(struct findings *findings)
{
	uint64_t missed = findings->profile->unpolled_ns;
	uint64_t all = findings->profile->thread_ns + missed;

	if (findings->clock && missed >= LEAST_TELLING_NS &&
	    percent_of(missed, all) >= NOTABLE_UNPOLLED_PERCENT)
		findings_add(
			findings, FINDING_DOUBT, percent_of(missed, all),
			"samples miss about %s of the threads' time (%.3g s, as when they live too "
			"briefly to be polled; record as root)",
			share_text(missed, all).text, seconds(missed));
}

uint64_t estimated_kernel_ns(const struct profile *profile)
{
	for (size_t i = 0; i < profile->event_count; i++) {
		if (event_samples_waits(profile->events[i].attr) &&
		    g_str_equal(profile->events[i].name, KERNEL_TIME_EVENT))
			return profile->events[i].own_period;
	}
	return 0;
}

void check_waits(struct findings *findings)
{
	uint64_t in_kernel = estimated_kernel_ns(findings->profile);

	find_unpolled_time(findings);
	if (in_kernel)
		findings_add(
			findings, FINDING_NOTE, 0,
			"%.3g s in the kernel is an estimate, and has a stack only where it led to a wait%s",
			seconds(in_kernel),
			findings->notes->settings.clock_timers ? " (-e task-clock samples it)" :
								 "");
	for (uint32_t event = 0; event < findings->profile->event_count; event++) {
		if (!profile_event_has_waits(findings->profile, event))
			continue;
		find_idle_threads(findings, event);
		if (findings->notes->settings.flags & NOTE_WAITS_POLLED)
			findings_add(
				findings, FINDING_NOTE, 0,
				"waits were polled without BPF, so their split among stacks is an "
				"estimate, and they have no waker or kernel stack (root gets these)");
	}
}
