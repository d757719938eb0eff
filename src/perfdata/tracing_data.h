// TRACING_DATA: the formats of the recorded tracepoints. features.h has the writing.
#pragma once

#include "base/vec.h"
#include "perfdata/features.h"

// Text that does not end in NUL. It lives as long as the section, and is untrusted.
struct tracing_text {
	const char *system; // Of a format.
	const char *text;
	size_t size;
};

typedef VEC(struct tracing_text) tracing_text_list;

struct tracing_data {
	unsigned int long_size;
	tracing_text_list formats;
	// These two give away kernel addresses.
	struct tracing_text kallsyms;
	struct tracing_text strings; // Constant strings by their address.
};

// False if the section is absent or malformed. Either way, the caller clears `ret`.
bool tracing_data_read(const struct features *features, struct tracing_data *ret);
void tracing_data_clear(struct tracing_data *tracing);

// Empties the symbols and the strings. Returns whether they held anything.
bool tracing_data_remove_addresses(struct features *features);
