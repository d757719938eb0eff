// Puts the events of each metric on the PMU together, so that they count over the same moments.
#pragma once

#include "events/metric/metric_set.h"

// Sets the set's events, and each metric's places among them.
struct error *metrics_group_events(struct metric_set *set, const struct machine *machine);
