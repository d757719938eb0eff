#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

// Calls cleanup(&variable) when the variable leaves scope. Initialise it at its declaration.
// Running the cleanup is use enough, though clang 14 does not think so.
#define AUTO(cleanup) __attribute__((__cleanup__(cleanup), __unused__))

// Yields a pointer and nulls it, so that its cleanup does nothing.
#define TAKE(pointer) g_steal_pointer(&(pointer))

// Defines destroyp(type **) for AUTO from destroy(type *).
#define DEFINE_CLEANUP(type, destroy)                 \
	static inline void destroy##p(type **pointer) \
	{                                             \
		if (*pointer)                         \
			destroy(*pointer);            \
	}

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define ALWAYS_INLINE __attribute__((always_inline))

// -1, 0 or 1, for comparison functions.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define NSEC_PER_USEC UINT64_C(1000)
#define NSEC_PER_MSEC UINT64_C(1000000)
#define NSEC_PER_SEC UINT64_C(1000000000)
