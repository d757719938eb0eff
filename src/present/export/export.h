// A view in the formats that other tools read. docs/export.md describes each.
#pragma once

#include "base/out.h"
#include "query/view.h"

struct source_files;

struct export_request {
	const struct view *view;
	const bool *events; // Which to write, by event.
	const char *title;  // Clean text.
	bool by_period;	    // Folded stacks count periods instead of samples.

	// For the page.
	const GPtrArray *reader_flags; // Those that made the view; may be NULL.
	struct source_files *sources;  // NULL leaves source text out.
	size_t *ret_source_lines;      // How many it took in.
	struct span stored_range;      // What --since and --until came to.
};

void export_folded(struct out *out, const struct export_request *request);
void export_counters_csv(struct out *out, const struct export_request *request);
void export_svg(struct out *out, const struct export_request *request);
void export_pprof(struct out *out, const struct export_request *request);   // Needs lines.
void export_firefox(struct out *out, const struct export_request *request); // Also samples.

// A time on the samples' clock in nanoseconds since the epoch, or 0 if the recording does not say.
static inline uint64_t wall_time_of(const struct recording *recording, uint64_t time)
{
	struct feature_clock clock;

	if (!features_get(&recording->features, FEATURE_CLOCK_DATA, &clock, sizeof(clock)))
		return 0;
	return clock.wall_ns + (time - clock.clock_ns);
}
