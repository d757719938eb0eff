// Samples that were left out on request.
#include "present/quality/findings.h"

static void find_removals(struct findings *findings)
{
	const struct profile *profile = findings->profile;
	// In the branch modes the view counts branches, not samples.
	uint64_t viewed = findings->kept + VIEW_SUM(findings, removed_by_context.samples) +
			  VIEW_SUM(findings, removed_idle.samples) +
			  VIEW_SUM(findings, removed_interrupts.samples) +
			  VIEW_SUM(findings, removed_by_name.samples);
	uint64_t of_comms = VIEW_SUM(findings, interrupts_of_comms);
	uint64_t whole = MAX(viewed, findings->samples);
	g_autofree char *threshold = short_number(profile->where_threshold);
	g_autofree char *test = profile->options.where ?
					g_strdup_printf("the rate in '%s' is %s",
							profile->options.where, threshold) :
					g_strdup("");

	findings_add_share(findings, FINDING_CHOICE, QUALITY_SUM(findings, removed_by_recorder),
			   findings->taken, "left out by the recorder's context and idle filters",
			   "");
	findings_add_share(findings, FINDING_CHOICE, QUALITY_SUM(findings, unselected),
			   findings->samples,
			   profile->options.where ? "left out by --where or other filters" :
						    "left out by time, CPU or task",
			   test);
	findings_add_share(findings, FINDING_CHOICE, VIEW_SUM(findings, removed_idle.samples),
			   whole, "left out as idle", "");
	findings_add_share(findings, FINDING_CHOICE, VIEW_SUM(findings, removed_by_context.samples),
			   whole, "left out by context", "");
	findings_add_share(findings, FINDING_CHOICE,
			   VIEW_SUM(findings, removed_interrupts.samples) + of_comms, whole,
			   "left out as interrupts",
			   "--irq-in-task bills them to the task that they hit");
	findings_add_share(findings, FINDING_CHOICE,
			   VIEW_SUM(findings, removed_by_name.samples) -
				   VIEW_SUM(findings, only_in_callers.samples) - of_comms,
			   whole, "left out by name or precision", "");
}

void check_filters(struct findings *findings)
{
	find_removals(findings);
	findings_add_share(findings, FINDING_DOUBT, QUALITY_SUM(findings, without_weight),
			   findings->samples, "weigh nothing",
			   "their field is negative, or as large as an address");
}
