#include "sample/rules.h"

#include "sample/repair/repair.h"

struct sample_rules *sample_rules_create(const struct architecture *architecture,
					 enum skid_policy skid)
{
	struct sample_rules *rules = g_new0(struct sample_rules, 1);

	rules->architecture = architecture;
	rules->skid = skid;
	rules->unwinder = unwinder_create(architecture);
	return rules;
}

void sample_rules_destroy(struct sample_rules *rules)
{
	if (!rules)
		return;
	repairer_destroy(rules->repairer);
	unwinder_destroy(rules->unwinder);
	g_free(rules);
}

enum skid_verdict sample_rules_apply(struct sample_rules *rules, unsigned int optional,
				     const struct perf_event_attr *attr, const struct space *space,
				     struct perf_sample *sample)
{
	enum skid_verdict verdict = skid_concerns(attr) ?
					    skid_apply(rules->skid, rules->architecture, attr,
						       sample, &rules->scratch) :
					    SKID_UNTOUCHED;

	if (verdict == SKID_DROPPED)
		return verdict;
	if (optional & RULE_REPAIR) {
		rules->repairer = rules->repairer ?: repairer_create(rules->architecture);
		repair_apply(rules->repairer, attr, space, sample);
	}
	if (optional & RULE_UNWIND && unwind_concerns(attr))
		unwind_sample(rules->unwinder, space, sample);
	return verdict;
}
