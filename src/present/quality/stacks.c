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

static const char *why_copy_ended(const struct findings *findings)
{
	uint64_t flags = findings->notes->settings.flags;

	if (!(flags & NOTE_UNWOUND))
		return "deeper than the stack copy; record with cleanperf -g";
	if (flags & NOTE_LARGEST_STACK_COPY)
		return "deeper than the largest stack copy; build with -fno-omit-frame-pointer";
	if (flags & NOTE_RINGS_LIMIT_COPY)
		return flags & NOTE_LARGEST_RINGS ?
			       "deeper than the stack copy that this user's rings can hold; raise `ulimit -l`" :
			       "deeper than the stack copy that these rings can hold; raise -m";
	return "deeper than the stack copy; try --call-graph dwarf,65528";
}

static bool has_stack_copies(const struct findings *findings)
{
	for (size_t i = 0; i < findings->profile->event_count; i++) {
		if (findings->profile->events[i].attr->sample_type & PERF_SAMPLE_STACK_USER)
			return true;
	}
	return findings->notes->settings.flags & NOTE_UNWOUND;
}

// The share of all causes, and the greatest of them.
static void find_cut_stacks(struct findings *findings)
{
	const char *causes[CUT_CAUSE_COUNT] = {
		[CUT_BY_COPY] = why_copy_ended(findings),
		[CUT_IN_GENERATED_CODE] =
			QUALITY_SUM(findings, with_runtime_frames) ?
				"in generated code that was between two frames, or gone before it was read" :
				"in generated code that keeps no frame pointer; a JVM does with -XX:+PreserveFramePointer",
		[CUT_WITHOUT_BINARY] = findings->notes->settings.flags & NOTE_UNWOUND ?
					       "in code that could not be read" :
					       "in code that is not on this machine; give --symfs",
		[CUT_WITHOUT_RULE] = "in code whose unwind tables are missing or wrong",
	};
	uint64_t cut = QUALITY_SUM(findings, truncated_stacks), most = cut;
	const char *why =
		has_stack_copies(findings) ?
			"too deep, or on a stack that was not copied" :
			"at kernel.perf_event_max_stack frames; raise that, or record with cleanperf -g";

	for (enum cut_cause cause = 0; cause < CUT_CAUSE_COUNT; cause++)
		most -= MIN(most, QUALITY_SUM(findings, cut_by[cause]));
	for (enum cut_cause cause = 0; cause < CUT_CAUSE_COUNT; cause++) {
		if (QUALITY_SUM(findings, cut_by[cause]) > most) {
			most = QUALITY_SUM(findings, cut_by[cause]);
			why = causes[cause];
		}
	}
	g_autofree char *text = g_strconcat(most < cut ? "mostly " : "", why, NULL);

	findings_add_share(findings, FINDING_DOUBT, cut, findings->samples, "of stacks cut", text);
}

static void find_stacks(struct findings *findings)
{
	if (!(findings->notes->settings.flags & NOTE_CHAINS_FOR_CONTEXT))
		find_cut_stacks(findings);
	findings_add_share(
		findings, FINDING_DOUBT, QUALITY_SUM(findings, runtime_frames_missed),
		findings->samples, "lack their Python frames",
		"as when the interpreter has only just started, or could not be read in time");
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
