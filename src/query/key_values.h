// The table of sort keys; private to query/.
#pragma once

#include "query/sort_key.h"

// Marks a function and an offset that stand for a line, as in perf.
#define NO_LINE (UINT64_C(1) << 63)

#define KEYS_OF_BRANCHES (1U << PROFILE_BRANCHES | 1U << PROFILE_BLOCKS)
#define KEYS_OF_MEMORY (1U << PROFILE_MEMORY)

// It ends with one that has no name.
#define LABEL_KEY_PREFIX "label."

extern const struct sort_key sort_keys[];
