// Time that the samples do not stand for.
#include <inttypes.h>

#include "present/quality/findings.h"
#include "store/query.h"

#define NOTABLE_UNCOVERED 10.0
#define NOTABLE_WAITING 50.0

// The CPU time that a clock's samples stand for, with those that were lost or left out.
static uint64_t clock_covers(const struct findings *findings)
{
	const struct event_quality *quality = &findings->clock->quality;

	if (findings->profile->options.wall) // Its quality is also that of the waits.
		return findings->clock->own_period + quality->throttled_ns;
	double period = quality->samples ? (double)quality->period / (double)quality->samples : 0;

	return (uint64_t)MIN(period * (double)(quality->taken + quality->lost), 1e19) +
	       quality->throttled_ns;
}

static bool is_user_only(const struct profile *profile)
{
	for (size_t i = 0; i < profile->event_count; i++) {
		if (!profile->events[i].attr->exclude_kernel &&
		    !event_is_dummy(profile->events[i].attr))
			return false;
	}
	return true;
}

// NULL where nothing is really missing.
static const char *why_clock_missed(const struct findings *findings)
{
	const struct note_settings *settings = &findings->notes->settings;

	if (settings->flags & NOTE_CPUS_LEFT_OUT)
		return ", as when the target runs on other CPUs; leave out -C";
	// The CPUs' timers miss no short task. Beside an estimate, the rest is the time of waking
	// up, which the kernel bills as running and we as runnable.
	if (settings->clock_timers)
		return estimated_kernel_ns(findings->profile) ?
			       NULL :
			       " that the CPUs' timers did not see; record with -e task-clock";
	if (settings->flags & NOTE_USER_LEVEL_ONLY)
		return ", as when short tasks end before their next sample; raise -F";
	return ", as when short tasks end before their next sample or large ones exit; raise -F or record with -a";
}

static void find_unsampled_cpu_time(struct findings *findings)
{
	const struct note_run *run = &findings->notes->run;
	uint64_t on_cpu = run->user_ns + run->system_ns;
	bool user_only = is_user_only(findings->profile);
	uint64_t visible = user_only ? run->user_ns : on_cpu;
	bool denied = findings->notes->settings.flags & NOTE_USER_LEVEL_ONLY;
	uint64_t in_kernel =
		run->system_ns - MIN(run->system_ns, estimated_kernel_ns(findings->profile));

	if (user_only && percent_of(in_kernel, on_cpu) >= NOTABLE_UNCOVERED &&
	    on_cpu >= LEAST_TELLING_NS)
		findings_add(findings, FINDING_DOUBT, percent_of(in_kernel, on_cpu),
			     "samples miss %s of the CPU time (%.3g s in the kernel, which was not "
			     "sampled; %s)",
			     share_text(in_kernel, on_cpu).text, seconds(in_kernel),
			     denied ? "record as root or set kernel.perf_event_paranoid to 1" :
				      "leave out :u");
	if (!findings->clock || findings->clock->attr->exclude_user || visible < LEAST_TELLING_NS)
		return;
	uint64_t missed = visible - MIN(visible, clock_covers(findings));

	if (percent_of(missed, on_cpu) < NOTABLE_UNCOVERED || missed < LEAST_TELLING_NS)
		return;
	const char *why = why_clock_missed(findings);

	if (why)
		findings_add(findings, FINDING_DOUBT, percent_of(missed, on_cpu),
			     "samples miss about %s of the CPU time (%.3g s%s)",
			     share_text(missed, on_cpu).text, seconds(missed), why);
}

static void find_waiting(struct findings *findings)
{
	const struct note_run *run = &findings->notes->run;
	// The samples also hold children that no account of ours has: new ones, and unreaped ones.
	uint64_t on_cpu =
		MAX(run->user_ns + run->system_ns, findings->clock ? clock_covers(findings) : 0);
	uint64_t waited = run->wall_ns - MIN(run->wall_ns, on_cpu);

	if (percent_of(waited, run->wall_ns) >= NOTABLE_WAITING && waited >= LEAST_TELLING_NS)
		findings_add(
			findings, FINDING_DOUBT, percent_of(waited, run->wall_ns),
			"samples miss %s of the wall time (%.3g s asleep or queued for a CPU; see "
			"where with --wall)",
			share_text(waited, run->wall_ns).text, seconds(waited));
}

static void find_descendants(struct findings *findings)
{
	const struct note_run *run = &findings->notes->run;
	uint64_t all = run->descendants_ns + run->user_ns + run->system_ns;

	// Even idle ones are a loss: the user most likely meant them.
	if (run->descendants)
		findings_add(findings, FINDING_LOSS, percent_of(run->descendants_ns, all),
			     "%" PRIu64
			     " running child process%s left out (%.3g s of CPU time; add "
			     "--descendants)",
			     run->descendants, run->descendants == 1 ? "" : "es",
			     seconds(run->descendants_ns));
}

static void find_core_types(struct findings *findings)
{
	const struct profile *profile = findings->profile;
	uint32_t whole = view_main_event(findings->view), parts = 0;
	g_autoptr(GString) shares = g_string_new(NULL);

	for (const struct profile_event *part = profile->events;
	     part < profile->events + profile->event_count; part++) {
		if (part->whole == whole && part->core_type && part->own_period)
			g_string_append_printf(
				shares, "%s%s %s", parts++ ? ", " : "",
				share_text(part->own_period, profile->events[whole].quality.period)
					.text,
				part->core_type);
	}
	if (parts > 1)
		findings_add(findings, FINDING_NOTE, 0, "%s is %s (--sort core_type splits them)",
			     profile->events[whole].name, shares->str);
}

static void find_gaps(struct findings *findings, const struct profile_coverage *coverage)
{
	uint64_t accounted = coverage->covered_ns + coverage->dropped_ns;
	uint64_t unwatched = coverage->spanned_ns - MIN(coverage->spanned_ns, accounted);
	g_autofree char *first = moment_text(findings->profile->first_time);
	g_autofree char *last = moment_text(findings->profile->last_time);
	g_autofree char *why = g_strdup_printf(
		"a gap of %.4g s, when the agent's spool or disk was full; raise its --max-size",
		seconds(coverage->dropped_ns));

	findings_add_share(findings, FINDING_LOSS, coverage->dropped_samples,
			   findings->taken + coverage->dropped_samples, "dropped", why);
	if (unwatched > NSEC_PER_SEC)
		findings_add(
			findings, FINDING_DOUBT, percent_of(unwatched, coverage->spanned_ns),
			"%s of the time is a gap (%.4g s, when no agent ran, or its samples are yet to come)",
			share_text(unwatched, coverage->spanned_ns).text, seconds(unwatched));
	findings_add(findings, FINDING_NOTE, 0, "%zu host%s from %s to %s", coverage->host_count,
		     coverage->host_count == 1 ? "" : "s", first, last);
}

void check_coverage(struct findings *findings)
{
	const struct note_run *run = &findings->notes->run;

	if (profile_is_stored(findings->profile))
		find_gaps(findings, findings->profile->coverage);

	find_descendants(findings);
	find_core_types(findings);
	if (!run->has_cpu_times && !run->user_ns && !run->system_ns)
		return;
	find_unsampled_cpu_time(findings);
	if (!recording_has_waits(findings->profile->recording))
		find_waiting(findings);
}
