#pragma once

#include <stdbool.h>

enum demangle_style {
	DEMANGLE_NAME,	    // As perf shows it: without parameters, return type or hash.
	DEMANGLE_SIGNATURE, // With a C++ function's parameters.
};

// A C++ or Rust symbol. A suffix such as "@plt" is kept. Returns a string for g_free(), or NULL if
// `symbol` is not mangled, is malformed, or would expand past 64 KiB.
char *demangle(const char *symbol, enum demangle_style style);

bool symbol_is_rust(const char *symbol);

// Whether a symbol seems to be a name that was given to the function which debug information calls
// `described`, as "malloc" is to "__libc_malloc", and not that of another function.
bool symbols_are_kin(const char *symbol, const char *described);
