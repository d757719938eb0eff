// Samples and reads that are missing from a recording.
#include <inttypes.h>

#include "present/quality/findings.h"

// Below these percentages a remedy would only be noise.
#define NOTABLE_COLLISIONS 1.0
#define NOTABLE_MULTIPLEXING 2.0

static void find_losses(struct findings *findings)
{
	uint64_t counted = QUALITY_SUM(findings, lost), copies = QUALITY_SUM(findings, lost_copies);
	uint64_t skipped = MIN(QUALITY_SUM(findings, skipped), counted);

	findings_add_share(
		findings, FINDING_LOSS, counted - skipped, findings->taken + counted, "lost",
		findings->notes->settings.flags & NOTE_LARGEST_RINGS ?
			"the recorder's buffers were full; lower -F, or raise `ulimit -l`" :
			"the recorder's buffers were full; raise -m or lower -F");
	findings_add_share(
		findings, FINDING_LOSS, skipped, findings->taken + counted, "lost",
		"no buffer was full: the kernel skipped them, as when a sample takes longer than "
		"the period; lower -F");
	if (counted)
		findings_add_count(findings, copies, "in perf's own count of the same losses");
	else
		findings_add_share(
			findings, FINDING_LOSS, copies, findings->taken + copies, "lost",
			"the kernel skipped them, or a buffer was full at the end; lower -F");
	for (size_t i = 0; i < findings->profile->event_count; i++) {
		const struct profile_event *event = &findings->profile->events[i];
		uint64_t collisions = event->quality.collisions;
		uint64_t due = event->quality.taken + collisions;
		g_autofree char *what = g_strdup_printf("of %s collided", event->name);

		findings_add_share(
			findings, FINDING_LOSS, collisions, due, what,
			percent_of(collisions, due) > NOTABLE_COLLISIONS ?
				"precise events overflow together; give them periods with no "
				"common factor" :
				"precise events overflowed together");
	}
	findings_add_count(findings, QUALITY_SUM(findings, bpf_filtered),
			   "dropped by perf's BPF filter");
}

static void find_throttling(struct findings *findings)
{
	uint64_t times = QUALITY_SUM(findings, throttled);
	uint64_t stopped = QUALITY_SUM(findings, throttled_ns);
	const struct event_quality *clock = findings->clock ? &findings->clock->quality : NULL;
	g_autofree char *share = NULL;

	if (!times)
		return;
	if (clock && clock->throttled_ns)
		share = g_strdup_printf(
			"about %s ",
			share_text(clock->throttled_ns, clock->throttled_ns + clock->period).text);
	findings_add(findings, FINDING_LOSS,
		     clock ? percent_of(clock->throttled_ns, clock->throttled_ns + clock->period) :
			     NOTABLE_PERCENT,
		     "%sthrottled (%" PRIu64 " times, %.3g s: the rate passed "
		     "kernel.perf_event_max_sample_rate; lower -F or raise -c)",
		     share ? share : "", times, seconds(stopped));
}

static void find_multiplexing(struct findings *findings)
{
	size_t count = 0, worst = 0;
	double most = 0;

	for (size_t i = 0; i < findings->profile->event_count; i++) {
		const uint64_t *counts = findings->notes->tallies[i].counts;
		uint64_t enabled = counts[TALLY_ENABLED_NS];
		double missed =
			percent_of(enabled - MIN(enabled, counts[TALLY_RUNNING_NS]), enabled);

		if (enabled < LEAST_TELLING_NS || missed < NOTABLE_MULTIPLEXING)
			continue;
		count++;
		worst = missed > most ? i : worst;
		most = MAX(most, missed);
	}
	if (count)
		findings_add(
			findings, FINDING_DOUBT, most,
			"%zu event%s multiplexed (%s had no counter for at least %.1f%% of the time, and its "
			"counts are not scaled; sample fewer events)",
			count, count == 1 ? "" : "s", findings->profile->events[worst].name, most);
}

static void find_read_trouble(struct findings *findings)
{
	uint64_t late = 0, reads = 0; // One timer serves all counters.

	for (size_t i = 0; i < findings->profile->counter_count; i++) {
		const struct counter_series *series = &findings->profile->counters[i];
		g_autofree char *failed = g_strdup_printf("of %s reads failed", series->name);
		g_autofree char *scaled = g_strdup_printf("of %s reads estimated", series->name);

		late += series->late;
		reads += series->reads;
		findings_add_share(findings, FINDING_DOUBT, series->failed, series->reads, failed,
				   "the next good read holds their counts");
		findings_add_share(findings, FINDING_DOUBT, series->multiplexed, series->reads,
				   scaled, "the counter was multiplexed; read fewer");
	}
	findings_add_share(findings, FINDING_DOUBT, late, reads, "of counter reads late",
			   "the machine was busy; the totals are exact");
}

static void find_skipped_data(struct findings *findings)
{
	const struct recording *recording = findings->profile->recording;

	findings_add_count(findings,
			   findings->profile->unreadable_records + findings->notes->unreadable,
			   "unreadable records skipped");
	findings_add_count(
		findings, recording->late_records,
		"records of mappings and tasks came too late for their samples (--time 0%-100% reads all first)");
	findings_add_count(findings, recording->unknown_records,
			   "records of unknown types skipped");
	findings_add_count(findings, recording->aux_bytes,
			   "bytes of hardware trace skipped (perf decodes those)");
}

void check_losses(struct findings *findings)
{
	find_losses(findings);
	find_throttling(findings);
	find_multiplexing(findings);
	find_read_trouble(findings);
	find_skipped_data(findings);
}
