// LLVM's demangler, for the C++20 and C++23 names that libiberty does not know yet.
#pragma once

#include <stddef.h>

#include "binary/demangle.h"

// For g_free(); NULL if it fails, is longer than the limit, or libc++abi is not installed.
char *llvm_demangle(const char *symbol, enum demangle_style style, size_t limit);
