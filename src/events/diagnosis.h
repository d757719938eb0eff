// What this machine and user can measure, and how to unlock the rest. Most findings come from
// planning a small request, so they cannot disagree with what record and stat would say.
#pragma once

#include "host/host.h"
#include "host/machine.h"

struct diagnosis {
	const char *topic;
	bool works;
	char *detail;
	char *remedy; // Or NULL.
};

// An array of struct diagnosis that frees its contents. `host` is NULL for another machine.
GArray *diagnose(const struct machine *machine, struct host *host);
