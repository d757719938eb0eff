// Samples whose context is in doubt.
#include "present/quality/findings.h"

static void find_unknown_contexts(struct findings *findings)
{
	enum profile_mode mode = findings->profile->options.mode;
	uint64_t unknown = VIEW_SUM(findings, contexts[CONTEXT_UNKNOWN].samples);
	uint64_t with_chain = VIEW_SUM(findings, unknown_with_chain);
	const char *why = "no kernel callchains; record with -g";

	if (mode == PROFILE_BRANCHES || mode == PROFILE_BLOCKS)
		why = "a kernel branch has no callchain";
	else if (with_chain > unknown / 2)
		why = "their kernel frames have no names; give --kallsyms";
	else if (findings->notes->settings.flags & NOTE_NO_CONTEXT)
		why = "no kernel callchains; record without --no-context";
	findings_add_share(findings, FINDING_DOUBT, unknown, findings->kept, "of unknown context",
			   why);
}

static void find_blind_spot(struct findings *findings)
{
	if (!findings->clock)
		return;
	const struct view_event *event =
		&findings->view->events[findings->clock - findings->profile->events];
	uint64_t in_interrupts = event->removed_by_context.samples;

	for (enum context context = 0; context < CONTEXT_COUNT; context++)
		in_interrupts += context_is_irq(context) ? event->contexts[context].samples : 0;
	if (!findings->view->filter.no_irq)
		in_interrupts -= event->removed_by_context.samples;
	if (findings->clock->quality.overtaken)
		findings_add_share(findings, FINDING_DOUBT, findings->clock->quality.overtaken,
				   findings->clock->quality.samples,
				   "moved from interrupts to the code that they hit",
				   "an estimate, by the accounts of stat --no-irq");
	else if (percent_of(in_interrupts, findings->clock->quality.samples) >= NOTABLE_PERCENT)
		findings_add(
			findings, FINDING_NOTE, 0,
			"the timer cannot fire while interrupts are off, so the split between them and the task is "
			"rough (stat --no-irq measures it, and cycles samples it)");
}

void check_contexts(struct findings *findings)
{
	find_unknown_contexts(findings);
	find_blind_spot(findings);
}
