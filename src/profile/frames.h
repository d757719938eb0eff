// The code that a profile names: binaries, functions and frames.
#pragma once

#include "binary/binaries.h"

#define NO_FRAME UINT32_MAX

struct profile_dso {
	const char *name, *path; // "[unknown]" for addresses outside every mapping.
	struct binary *binary;	 // NULL for those.
	bool kernel;
};

enum naming {
	NAMED,
	NAMED_BY_RANGE,	  // "python3.11@0x4f2a0"
	NAMED_BY_ADDRESS, // "0x00000000004f2a0"
	NAMED_BY_US,	  // "[skid]" and "[truncated]" stand for no code.
};

// Functions of one binary that share a name are one.
struct profile_function {
	const char *name;
	uint32_t dso;
	uint16_t naming;
	uint16_t inlined; // An inlined instance is apart from the function proper.
};

// One function at one address. The frames of an address are adjacent, innermost first.
struct profile_frame {
	uint32_t function;
	uint32_t line;
	const char *file;     // NULL if unknown or not asked for.
	uint64_t offset;      // In the binary, as sampled; the run-time address outside any.
	uint64_t address;     // The link-time address of that offset.
	uint64_t start, size; // Of the function that holds the code, as offsets; size 0 if unknown.
	uint64_t moment;      // For binary_lookup().
	uint32_t inner_count; // How many frames of this address come before this one.
	bool is_return;	      // Named after the call before it.
};
