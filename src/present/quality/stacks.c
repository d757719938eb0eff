// Stacks that are not whole, and IPs that are not exact.
#include <inttypes.h>

#include "present/quality/findings.h"

static void find_skid(struct findings *findings)
{
	uint64_t skid = QUALITY_SUM(findings, skid), dropped = QUALITY_SUM(findings, skid_dropped);
	uint64_t unplaced = QUALITY_SUM(findings, skid_unplaced);
	g_autoptr(GString) fate = g_string_new(NULL);

	if (dropped)
		g_string_printf(fate, "%" PRIu64 " dropped, as --skid drop asks", dropped);
	else if (findings->profile->options.skid == SKID_KEEP)
		g_string_assign(fate, "shown as recorded, as --skid keep asks");
	else if (unplaced)
		g_string_printf(fate,
				"%" PRIu64 " moved to where they crossed, %" PRIu64
				" to [skid] for want of an address; record with -g to place those",
				skid - MIN(skid, unplaced), unplaced);
	else
		g_string_assign(fate, "moved to where they crossed");
	findings_add_share(findings, dropped ? FINDING_LOSS : FINDING_DOUBT, skid, findings->taken,
			   "skidded across the kernel boundary", fate->str);
}

static const char *why_cut(const struct findings *findings)
{
	if (findings->notes->settings.flags & NOTE_UNWOUND)
		return "deeper than the stack copy, or in code without unwind tables; try "
		       "--call-graph dwarf,65528";
	for (size_t i = 0; i < findings->profile->event_count; i++) {
		if (findings->profile->events[i].attr->sample_type & PERF_SAMPLE_STACK_USER)
			return "deeper than the stack copy, or in code that is not on this machine; "
			       "record with cleanperf -g";
	}
	return "at kernel.perf_event_max_stack frames; raise that, or record with cleanperf -g";
}

static void find_stacks(struct findings *findings)
{
	if (!(findings->notes->settings.flags & NOTE_CHAINS_FOR_CONTEXT))
		findings_add_share(findings, FINDING_DOUBT, QUALITY_SUM(findings, truncated_stacks),
				   findings->samples, "of stacks cut", why_cut(findings));
	findings_add_share(findings, FINDING_DOUBT, QUALITY_SUM(findings, shortened_stacks),
			   findings->taken, "of stacks shortened",
			   "the recorder fell behind; lower -F");
	findings_add_share(findings, FINDING_DOUBT, QUALITY_SUM(findings, reconciled),
			   findings->samples, "of stacks reconciled",
			   "taken later than their IP, which stands as the leaf");
}

static void find_precision(struct findings *findings)
{
	for (size_t i = 0; i < findings->profile->event_count; i++) {
		const struct profile_event *event = &findings->profile->events[i];
		const uint64_t *counts = findings->view->events[i].precisions;
		uint64_t kept = findings->view->events[i].kept.samples;
		bool promised = event->attr->precise_ip && event->attr->type != PERF_TYPE_SOFTWARE;

		if (kept &&
		    (promised || findings->profile->options.fix_ip || counts[IP_INEXACT] != kept))
			findings_add(findings, FINDING_NOTE, 0,
				     "IPs of %s are %s exact, %s repaired, %s inexact", event->name,
				     share_text(counts[IP_EXACT], kept).text,
				     share_text(counts[IP_REPAIRED], kept).text,
				     share_text(counts[IP_INEXACT], kept).text);
	}
}

void check_stacks(struct findings *findings)
{
	find_skid(findings);
	find_stacks(findings);
	find_precision(findings);
}
