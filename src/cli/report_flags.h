// The flags that shape a report's rows and trees, which report and top share.
#pragma once

#include "cli/reader.h"
#include "present/report_format.h"

// Start from REPORT_FLAGS.
struct report_flags {
	struct report_format format;
	const char *sort, *fields;
	const char *parent, *ignored_callers;
	bool needs_parent, verbose;
	uint64_t time_quantum;
	bool inverted, direction_given, tree_limit_given;
	bool takes_traces; // The command labels its samples for the sort key "trace".
	enum {
		SHARES_ABSOLUTE,
		SHARES_RELATIVE
	} shares;
};

#define REPORT_FLAGS                                             \
	((struct report_flags){ .format = { .children = true,    \
					    .percent_limit = -1, \
					    .tree = { TREE_GRAPH, .percent_limit = 0.5 } } })

// -s, --children, -g, -G, -n, --percent-limit ...
extern const struct flag report_shape_flags[];

// Completes the format for the reader's mode, and asks there for what the format needs.
// `usual_limit` stands where --percent-limit was not given.
struct error *report_flags_settle(struct report_flags *flags, double usual_limit,
				  struct reader_flags *reader);
