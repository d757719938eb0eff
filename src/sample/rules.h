// The rules that change a sample, in their one order: skid, IP repair, unwinding. The recorder
// applies them before writing, and the readers to anybody's file. A set serves one thread.
#pragma once

#include "sample/skid/skid.h"
#include "unwind/unwind.h"

struct sample_rules {
	const struct architecture *architecture;
	enum skid_policy skid;
	struct repairer *repairer;
	struct unwinder *unwinder;
	struct skid_scratch scratch;
};

struct sample_rules *sample_rules_create(const struct architecture *architecture,
					 enum skid_policy skid);
void sample_rules_destroy(struct sample_rules *rules); // Accepts NULL.

enum optional_rule {
	RULE_REPAIR = 1 << 0,
	RULE_UNWIND = 1 << 1,
};

// `space` is the task's user space. What the sample then points to lasts until the next call.
enum skid_verdict sample_rules_apply(struct sample_rules *rules, unsigned int optional,
				     const struct perf_event_attr *attr, const struct space *space,
				     struct perf_sample *sample);
