#include "cli/metric_flags.h"

#define AT(field) offsetof(struct metric_request, field)

const struct flag metric_flags[] = {
	{ "metrics", 'M', FLAG_CALL, AT(list), "LIST",
	  "Metrics, groups of them, or NAME=FORMULA; see 'cleanperf list metric'",
	  .parse = flags_append },
	{ "metric-file", 0, FLAG_STRING, AT(file), "FILE",
	  "More definitions; without -M, show them all" },
	{ "topdown", 0, FLAG_BOOL, AT(topdown), NULL, "Show where the core's slots went" },
	{ "td-level", 0, FLAG_UNSIGNED, AT(topdown_level), "N", "The same, down to level 1 or 2" },
	{ 0 },
};
