// One binary of a pool. Its files are opened on first need, and only if they are the ones that ran.
// Every call may come from any thread; different binaries do not wait for each other.
// Returned strings and arrays live as long as the pool. They are untrusted bytes: clean them
// before showing them.
#pragma once

#include "binary/identity.h"

struct binary;

enum binary_kind binary_kind(const struct binary *binary);
size_t binary_index(const struct binary *binary); // Never reused within a pool.

// As perf spells them: "/usr/lib/libc.so.6" and "libc.so.6"; "[kernel.kallsyms]" twice;
// "/lib/modules/.../ext4.ko" and "[ext4]"; "/tmp/perf-12.map" twice.
const char *binary_path(const struct binary *binary);
const char *binary_short_name(const struct binary *binary);

// From the recording, or else from the file if it is held or has been opened. Size 0 if unknown.
struct binary_id binary_build_id(struct binary *binary);

struct source_frame {
	const char *function;
	const char *file; // NULL if unknown.
	uint32_t line;
	const char *linker_name; // As in code_name.
};

// In the linker name of an inlined function that has no mangled one, what follows this mark is the
// place of its definition.
#define CODE_NAME_ORIGIN_MARK '\x1f'

struct code_name {
	// Demangled. For a function that is known only by its range it reads "python3.11@0x4f2a0"
	// and `named` is false. NULL if not even the range is known.
	const char *function;
	const char *linker_name; // Tells it from others that are shown alike; may be NULL.
	bool named;
	uint64_t start, size; // Of the function, as offsets.
	uint64_t address;     // The link-time address of the offset; the offset itself if unknown.

	// With LOOKUP_SOURCE. `file` and `line` are those of the instruction, however deeply
	// inlined.
	const char *file;
	uint32_t line;
	// The functions inlined at the offset, innermost first, each with its current line, and
	// after them `function` itself with the line of the outermost inlined call. Without
	// inlining that is one frame, and without debug information none.
	const struct source_frame *frames;
	uint32_t frame_count;
};

enum lookup_depth {
	LOOKUP_FUNCTION, // Symbol tables only.
	LOOKUP_INLINES,	 // Also inlined frames, which reads DWARF. Files and lines may be missing.
	LOOKUP_SOURCE,	 // Also files and lines, whose tables take longest to read.
};

// Always fills `ret`, and returns `ret->named`. For a return address, pass the offset less one.
// `moment` comes from binary_moment().
bool binary_lookup(struct binary *binary, uint64_t offset, uint64_t moment, enum lookup_depth depth,
		   struct code_name *ret);

// Whether one offset can hold different code at different times. Only BINARY_JIT ever does.
// Takes the binary's lock: ask once per mapping.
bool binary_varies(struct binary *binary);

// Which of the functions ever at `offset` was there at `time`: its load time. 0 unless the binary
// varies. Samples with equal offset and moment have equal names.
uint64_t binary_moment(struct binary *binary, uint64_t offset, uint64_t time);

// For a mapped file that is no program, such as a runtime's cache of compiled code: the process's
// BINARY_JIT if that has a name for the run-time address, and otherwise NULL.
struct binary *binary_announced_instead(struct binary *file, uint32_t pid, uint64_t address,
					uint64_t time);

// Why some of the binary's code has no name, and what to do about it, as one clause without the
// binary's name: "stripped; install python3.11-dbg". Never NULL. May take tens of milliseconds.
const char *binary_why_unnamed(struct binary *binary);

// The variable at a link-time address (ELF) or run-time address (kernel); fills the first four
// fields of `ret`, with `start` an address of the same kind.
bool binary_lookup_data(struct binary *binary, uint64_t address, struct code_name *ret);
