// The metrics of one run, and the events that they need, in the groups that they need.
#pragma once

#include "events/metric/formula.h"
#include "events/plan.h"

struct metric_request {
	const char *list; // Names, groups and "NAME = FORMULA", between commas; or NULL.
	const char *file; // Of more definitions, or NULL. Without a list, all of its metrics.
	bool topdown;
	uint64_t topdown_level;
};

struct chosen_metric {
	char *name, *unit, *about; // Clean text.
	struct formula formula;
	size_t *places; // For each of its events, which of the set's it is.
};

struct metric_set {
	VEC(struct chosen_metric) metrics;
	char *events; // As for -e. It must be a plan's last selection.
	size_t event_count;
};

static inline bool metric_request_is_empty(const struct metric_request *request)
{
	return !request->list && !request->file && !request->topdown && !request->topdown_level;
}

// Start `ret` zeroed. An empty request leaves it so.
struct error *metric_set_create(const struct metric_request *request, const struct machine *machine,
				struct metric_set *ret);
void metric_set_clear(struct metric_set *set);
// Fails if the plan can count none of the metrics.
struct error *metric_set_check(const struct metric_set *set, const struct plan *plan);

// One counter's figure; NAN if it did not count, and zero if it does not exist in this place.
struct metric_input {
	double value, running_percent;
	bool is_present;
};

// `inputs` are by the plan's counters. The result has the least running share among its events.
struct metric_input metric_evaluate(const struct metric_set *set,
				    const struct chosen_metric *metric, const struct plan *plan,
				    const struct metric_input *inputs, double seconds);
