// The names that a recording carries, as read back. Read-only once decoded. See docs/names.md.
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "binary/table/symbol_match.h"

enum {
	STORED_VERSION = 1,
	STORED_MAX_SIZE = 1 << 30
};

struct stored_names;

struct stored_place {
	uint64_t offset, moment;
	uint64_t start, size, address;
	const char *name;
	uint32_t first_frame, frame_count;
};

struct stored_binary {
	struct binary_id build_id;
	enum name_detail detail;
	const char *why_unnamed; // NULL if everything had a name.
	bool varies;
	VEC(struct stored_place) places; // By offset, then moment.
	VEC(struct source_frame) frames;
};

struct error *stored_names_decode(const void *bytes, size_t size, struct stored_names **ret);
void stored_names_destroy(struct stored_names *names); // Accepts NULL.

// NULL if nothing is stored for the key. `names` may be NULL.
const struct stored_binary *stored_names_find(const struct stored_names *names, const char *key);

// False, with `ret` untouched, unless this very place was stored.
bool stored_find(const struct stored_binary *binary, uint64_t offset, uint64_t moment,
		 struct symbol_match *ret);

// For an offset that was not stored: the function of a neighbour, if that covers it.
void stored_find_function(const struct stored_binary *binary, uint64_t offset,
			  struct symbol_match *ret);

uint64_t stored_moment(const struct stored_binary *binary, uint64_t offset, uint64_t time);
