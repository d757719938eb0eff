// `compare -g`: records the two commands in turn, in runs of their own, as sampling adds to counts.
#pragma once

#include "base/out.h"
#include "cli/compare/options.h"

// Writes what `diff` says of the recordings to `out`, and draws the flame graph. It makes at most
// `most_pairs` pairs of recordings, and stops after `seconds` unless that is 0.
struct error *compare_by_sampling(struct host *host, const struct compare_options *options,
				  size_t most_pairs, double seconds, const char *verdict,
				  struct out *out);
