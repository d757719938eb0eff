// Makes plain records of those that cannot be used in place: it decompresses, aligns, and steps
// over broken stretches to where records start again.
#pragma once

#include <zstd.h>

#include "perfdata/input.h"

// Start it zeroed.
struct rebuild {
	bool compressed;
	bool cut;		// The input ends inside a record.
	uint64_t skipped_bytes; // Of broken stretches.
	bool is_unpacking;	// It is partway through the compressed record that the input is at.

	GByteArray *out;
	ZSTD_DCtx *zstd;
	bool stream_broken;
	size_t packed_used;	 // Of that record.
	ZSTD_outBuffer unpacked; // Starts with the part of a record that the last block left.
	uint64_t packed_total, unpacked_total;
};

// Uses up some of the bytes at hand, which begin with a whole record unless no more can come.
struct error *rebuild_some(struct rebuild *rebuild, struct input *input, GBytes **ret);
// Each file of a folder has a compression stream of its own.
void rebuild_end_part(struct rebuild *rebuild);
void rebuild_clear(struct rebuild *rebuild);
