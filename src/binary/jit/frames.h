// The unwind table that a JIT compiler gives for one function, in the form of .eh_frame.
#pragma once

#include "base/cursor.h"
#include "binary/code.h"

// The table's address of the function's first byte.
#define JIT_FRAMES_START (UINT64_C(1) << 32)

// The same bytes give the same table, which belongs to `known`; that may start as NULL.
struct jit_frames *jit_frames_intern(GHashTable **known, unsigned int machine, struct cursor bytes);
// NULL if it is unusable.
Dwarf_CFI *jit_frames_cfi(struct jit_frames *frames);
