// What one source of names knows about an offset, before demangling.
#pragma once

#include "binary/binary.h"
#include "binary/table/range_index.h"

enum {
	MATCH_MAX_FRAMES = 128
};

struct symbol_match {
	const char *name;     // NULL if unnamed.
	uint64_t start, size; // The function's range, as offsets; size 0 if unknown.
	uint64_t address;     // Link-time.
	uint32_t frame_count;
	// As in struct code_name, except that the last frame's function is left NULL.
	struct source_frame frames[MATCH_MAX_FRAMES];
};

// How much a binary's sources can tell. These values are written into recordings.
enum name_detail {
	DETAIL_NONE,
	DETAIL_EXPORTS,
	DETAIL_SYMBOLS,
	DETAIL_SOURCE,
};

// Leaves the large array of frames untouched.
static inline void symbol_match_reset(struct symbol_match *match, uint64_t address)
{
	match->name = NULL;
	match->start = match->size = 0;
	match->address = address;
	match->frame_count = 0;
}

// `symbol` may be NULL. Adding `bias` to its addresses gives offsets.
static inline void symbol_match_set_symbol(struct symbol_match *match, const struct range *symbol,
					   uint64_t bias)
{
	if (!symbol)
		return;
	match->name = symbol->item;
	match->start = symbol->start + bias;
	match->size = symbol->end - symbol->start;
}
