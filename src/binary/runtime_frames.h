// The functions of interpreted and compiled languages have no address of their own, so a recorder
// makes one up for each of their lines, where no code can lie. They stand in a callchain after the
// address of the native code that ran them, and are named like any other. Recordings hold these.
#pragma once

#include "binary/binaries.h"

#define RUNTIME_ADDRESSES (UINT64_C(1) << 61)

enum language {
	LANGUAGE_PYTHON,
	LANGUAGE_JAVA,
};

enum {
	RUNTIME_LINE_BITS = 24,
	RUNTIME_LANGUAGE_SHIFT = 48,
	RUNTIME_MOST_LANGUAGES = 16,
};

static inline bool is_runtime_address(uint64_t address)
{
	return (address - RUNTIME_ADDRESSES) >> RUNTIME_LANGUAGE_SHIFT < RUNTIME_MOST_LANGUAGES;
}

// Odd, so that it means the same line as a leaf and as a return address.
static inline uint64_t runtime_line_address(uint64_t function, int64_t line)
{
	return function +
	       (line > 0 && line < 1 << (RUNTIME_LINE_BITS - 1) ? (uint64_t)line << 1 : 0) + 1;
}

// The one that holds such an address: "[python]" or "[java]".
struct binary *binaries_of_runtime(struct binaries *pool, uint64_t address);

struct runtime_function {
	const char *name;
	const char *origin; // Tells it from its namesakes, and is shown only beside one.
	const char *file;
};

// Interns it, and returns its first address; 0 once there are over a million.
uint64_t binaries_add_function(struct binaries *pool, enum language language,
			       const struct runtime_function *function);
