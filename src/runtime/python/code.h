// A code object: its function, and the line of each instruction.
#pragma once

#include "binary/binaries.h"
#include "host/bpf/python_layout.h"
#include "runtime/memory.h"

struct known_code;

// NULL if the report is malformed. Free it with g_free().
struct known_code *known_code_create(const struct python_code *report, const struct memory *memory,
				     struct binaries *pool);
// The runtime address; 0 for a frame that is only the interpreter's own.
uint64_t known_code_address(const struct known_code *code, int32_t instruction);
