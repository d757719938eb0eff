// Shows a comparison of recordings as text, as JSON and as a differential flame graph.
#pragma once

#include "base/out.h"
#include "query/compare/comparison.h"

// What is left to say of a recording once it is closed. All text is clean.
struct compared_file {
	enum side side;
	char *path;
	bool complete;
	bool lacks_samples; // Through damage, loss or throttling.
	uint64_t samples;   // Those that the filters keep.
	char *contexts;	    // Of its main event; NULL without samples.
	char *quality;
	GPtrArray *counters; // One line each.
};

struct compared_file source_describe(enum side side, const char *path, const struct view *view);
void source_clear(struct compared_file *source);

struct compared {
	const struct comparison *comparison;
	const struct compared_file *sources;
	size_t source_count;
	bool all_sources; // Else the notes describe one of each side, and those that lack samples.
};

struct compare_format {
	bool all_rows; // Else small rows without a significant change are only counted.
	bool quiet;    // Rows only.
	bool color;
	int width; // Lines are cut to fit this many columns; 0 for any length.
};

void compare_text(struct out *out, const struct compared *compared,
		  const struct compare_format *format);
void compare_json(struct out *out, const struct compared *compared);
// For these two the comparison must have paths. `preface` is clean text to put first, or NULL.
void compare_page(struct out *out, const struct compared *compared, const char *preface);
void compare_flame_graph(struct out *out, const struct compared *compared);
