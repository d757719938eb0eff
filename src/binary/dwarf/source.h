// Lines and inlined functions from DWARF. Each unit is read on its first lookup. Not thread-safe.
#pragma once

#include "binary/elf/debug_paths.h"
#include "binary/table/symbol_match.h"

struct dwarf_source;

// How to reach the further files that debug information names. All of it must outlive the source.
struct source_origin {
	const struct debug_paths *places;
	const struct access *access;
	const char *path; // Of the program.
};

// NULL if `file` is NULL or has nothing readable. The file is not needed afterwards.
struct dwarf_source *source_create(struct elf_file *file, const struct source_origin *origin);
void source_destroy(struct dwarf_source *source); // Accepts NULL.

// Sets the frames of `ret`. Returns the name of the function that they belong to, or NULL.
const char *source_find(struct dwarf_source *source, uint64_t address, bool with_lines,
			struct symbol_match *ret);
