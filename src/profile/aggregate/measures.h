// What a profile knows beside its samples, as an aggregate's measures and back; private to
// profile/.
#pragma once

#include "profile/aggregate/aggregate.h"

// All but the counters, whose times the caller knows.
void measures_of_profile(struct aggregate *aggregate, const struct profile *profile,
			 struct aggregate_moment moment);
// Without a host, those of all.
void measures_to_notes(const struct aggregate *aggregate, const char *host,
		       struct recording *description);
void measures_to_quality(const struct aggregate *aggregate, const char *host,
			 struct profile *profile);

static inline bool moment_is_of(const struct aggregate_moment *moment, const char *host)
{
	return !host || (moment->source && moment->source->host == host);
}
