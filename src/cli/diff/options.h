// The flags of `diff`, and the files of its two sides.
#pragma once

#include "base/out.h"
#include "cli/reader.h"
#include "query/compare/change.h"

struct diff_options {
	GPtrArray *paths[SIDES]; // A folder is replaced by its files.
	bool json;
	double fail_above;    // In percent; negative for no limit.
	double drift_percent; // Negative unless it is given.

	// With -i there are no paths, and each side is a part of that store.
	const char *store;
	struct store_flags parts[SIDES];

	// The rest is for recordings only.
	struct reader_flags reader;
	const char *sort, *flame_graph, *page;
	const char *page_preface;
	bool children, baseline_only, all_rows, quiet;
	double least_percent;
	struct out *out; // Takes the table in place of standard output, with files under their base
			 // names.
};

struct diff_options diff_options_default(void);
struct error *diff_options_parse(int argc, char **argv, struct diff_options *options);
// For files of counts, on the same words again.
struct error *diff_refuse_recording_flags(int argc, char **argv);
void diff_options_deinit(struct diff_options *options);
