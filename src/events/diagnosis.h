// What this machine and user can measure, and how to unlock the rest. Most findings come from
// planning a small request, so they cannot disagree with what record and stat would say.
#pragma once

#include "base/vec.h"
#include "host/host.h"
#include "host/machine.h"

struct diagnosis {
	const char *topic;
	bool works;
	char *detail;
	char *remedy; // Or NULL.
};

typedef VEC(struct diagnosis) diagnosis_list;

// `host` is NULL for another machine.
diagnosis_list diagnose(const struct machine *machine, struct host *host);
void diagnoses_clear(diagnosis_list *findings);
