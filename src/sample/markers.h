// The kernel functions that tell a context. Private to sample/.
#pragma once

#include "sample/context.h"

enum marker_role {
	MARKER_INSIDE,	   // Runs only in its context.
	MARKER_ENTRY,	   // Likewise, and nothing further out belongs to the interrupt.
	MARKER_DISPATCHER, // Likewise, and what it calls is the interrupt's handler.
	MARKER_HINT,	   // Names the interrupt, but also runs in other contexts.
	MARKER_HELPER,	   // Called by dispatchers, but no handler.
	MARKER_TRACER,	   // Serves a tracepoint, and so is no handler either.
};

struct context_marker {
	const char
		*function; // A last '*' matches any rest, which in an interrupt names its vector.
	enum context context;
	enum marker_role role;
	const char *irq;
};

// The length of a function's name without a compiler's suffix.
static inline size_t plain_name_size(const char *function)
{
	return strcspn(function, ".");
}

// The name that the marker gives its interrupt, or NULL. It may end in a compiler's suffix.
const char *marker_irq(const struct context_marker *marker, const char *function);

bool is_softirq_dispatcher(const struct context_marker *marker);
