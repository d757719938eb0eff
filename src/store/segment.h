// The intervals of one source as bytes. docs/store.md has the layout.
#pragma once

#include "store/query.h"

#define SEGMENT_MAGIC "CPSEGMNT"

enum {
	SEGMENT_VERSION = 1,
	SEGMENT_LARGEST_SECTION = 256 << 20, // Once it is decompressed.
};

// The aggregate keeps times, and has an interval. `level` is zstd's.
struct error *segment_encode(const struct aggregate *aggregate, int level, GBytes **ret);

enum segment_part {
	SEGMENT_ALL,
	SEGMENT_INTERVALS, // Without samples and measures.
};

// Adds what the query selects. A segment that fails its checksum adds nothing, and its error has
// errnum EIO. After any other error the aggregate may hold a part of it.
struct error *segment_decode(GBytes *segment, const struct store_query *query,
			     enum segment_part part, struct aggregate *aggregate);

// A period is written as 0 if each sample weighs what those of the origin did last.
static inline uint64_t period_pack(uint64_t *usual, uint64_t samples, uint64_t period)
{
	if (period == samples * *usual)
		return 0;
	*usual = period / MAX(samples, 1);
	return period + 1;
}

static inline uint64_t period_unpack(uint64_t *usual, uint64_t samples, uint64_t packed)
{
	if (!packed)
		return samples * *usual;
	*usual = (packed - 1) / MAX(samples, 1);
	return packed - 1;
}
