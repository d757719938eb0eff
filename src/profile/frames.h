// The code that a profile names: binaries, functions and frames.
#pragma once

#include "binary/binaries.h"

#define NO_FRAME UINT32_MAX

struct profile_dso {
	const char *name, *path; // "[unknown]" for addresses outside every mapping.
	struct binary *binary;	 // NULL for those.
	bool kernel;
	const char *why_unnamed; // In place of the binary's, in a profile of an aggregate.
};

enum naming {
	NAMED,
	NAMED_BY_RANGE,	  // "python3.11@0x4f2a0"
	NAMED_BY_ADDRESS, // "0x00000000004f2a0"
	NAMED_BY_US,	  // "[skid]" and "[truncated]" stand for no code.
};

struct profile_function {
	// These tell it from any other.
	const char *plain_name;	 // As perf shows it.
	const char *linker_name; // With what else its source has to tell it by; see code_name.
	uint64_t start;		 // 0 for an inlined function, and for generated code, which moves.
	uint32_t dso;
	uint16_t naming;
	uint16_t inlined; // An inlined instance is apart from the function proper.

	// The plain name, or where its binary has another such function in the profile, a longer
	// one: "parse(double)", "work (two.c)".
	const char *name;
	// The first function that is the same code: a binary may have been mapped by two names.
	uint32_t symbol;
	uint32_t frame; // One of its own.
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
