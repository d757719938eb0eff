// What a reader wants of a store.
#pragma once

#include "profile/aggregate/aggregate.h"

struct store_query {
	// An interval counts if its middle is from `since` on and before `until`, since the epoch.
	uint64_t since, until;
	// "NAME=VALUE", or NULL. Values of one name are alternatives, and "host" is a name too.
	const GPtrArray *labels;
	// What is not kept is summed up, which makes the answer smaller.
	bool keeps_times, keeps_sources, keeps_cgroups;
	uint64_t step_ns; // Whole seconds; 0 chooses one that suits the range.
};

#define STORE_QUERY_ALL ((struct store_query){ .until = UINT64_MAX })

static inline bool store_query_holds(const struct store_query *query, uint64_t time)
{
	return query->since <= time && time < query->until;
}

bool store_query_matches(const struct store_query *query, const struct profile_source *source);
// For intervals that lie from `first` to `last`.
uint64_t store_query_step(const struct store_query *query, uint64_t first, uint64_t last);

// The value of a label, or NULL.
const char *label_value(const char *label, const char *name, size_t name_size);
// For a flag: "NAME=VALUE", into a GPtrArray * that owns its items.
struct error *labels_parse(void *labels, const char *text);
// "30s", "15m", "2h", "7d" or "1h30m".
struct error *duration_parse(void *nanoseconds, const char *text);
// A duration ago, "now", or ISO 8601, which is local time unless it names a zone.
struct error *moment_parse(const char *text, uint64_t now, uint64_t *ret);
// In local time, as moment_parse() reads it; for g_free().
char *moment_text(uint64_t time);
