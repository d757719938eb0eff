// The functions that a JIT compiler has announced, each with the time from which it was there.
#pragma once

#include "base/cursor.h"
#include "base/vec.h"
#include "binary/jit/frames.h"
#include "binary/table/symbol_match.h"

enum {
	JIT_MAX_FUNCTIONS = 1 << 22,
	JIT_MAX_LINES = 1 << 24
};

struct jit_line {
	uint32_t offset; // Into its function.
	uint32_t line;
	const char *file;
};

struct jit_function {
	uint64_t start, size, time;
	const char *name;
	uint32_t first_line, line_count;
	struct jit_frames *frames; // NULL if it has none.
};

// All zeros is empty.
struct jit_functions {
	VEC(struct jit_function) all; // In the order of their announcement.
	VEC(struct jit_line) lines;
	GStringChunk *strings;
	GHashTable *frame_tables;
	struct range_index index;
	size_t indexed;
	bool varies;
	GHashTable *histories; // By address.
	size_t remembered;     // In them.
};

void jit_functions_clear(struct jit_functions *functions);
const char *jit_functions_string(struct jit_functions *functions, struct cursor text);
void jit_functions_add(struct jit_functions *functions, struct jit_function function);

bool jit_functions_vary(struct jit_functions *functions);

// Functions that had one address, in the order of time. Valid until the next call.
struct jit_history {
	const struct jit_function *const *functions;
	size_t count;
};

// Starts with the last one announced up to `time`, or else with the first ever there.
struct jit_history jit_functions_from(struct jit_functions *functions, uint64_t address,
				      uint64_t time);
void jit_functions_find(struct jit_functions *functions, uint64_t address, uint64_t time,
			struct symbol_match *ret);

// The parsers return how many bytes they have used. The rest is an unfinished entry, to be offered
// again with what follows it.

// Lines of "START SIZE name". `whole` says that nothing follows.
size_t perf_map_parse(struct jit_functions *functions, struct cursor text, uint64_t time,
		      bool whole);

struct jitdump {
	bool started, damaged;
	bool timed; // Its times are CLOCK_MONOTONIC.
	unsigned int machine;
	uint64_t header_time;	   // 0 from the first record on.
	uint64_t shift;		   // What a time namespace seems to have added to them.
	struct jit_frames *frames; // Of the function that comes next.
	uint64_t line_skew;
	uint64_t lines_address; // Of the function to which the lines from `first_line` on belong.
	uint32_t first_line;
	GHashTable *by_code_index;
};

// How the times in a dump become times on the samples' clock.
struct jit_clock {
	bool convertible;
	uint64_t lead; // Of that clock over CLOCK_MONOTONIC.
	uint64_t otherwise;
	uint64_t opened_at; // When the dump was mapped, if its process's clock is unknown; else 0.
};

size_t jitdump_parse(struct jitdump *dump, struct jit_functions *functions, struct cursor bytes,
		     struct jit_clock clock);
void jitdump_clear(struct jitdump *dump);
