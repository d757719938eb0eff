// An ELF file with its debug files, and the tables that are read from them on first need.
// Addresses are link-time ones. Not thread-safe.
#pragma once

#include "binary/code.h"
#include "binary/elf/debug_paths.h"
#include "binary/table/symbol_match.h"

struct object;

// Takes over `file` and `access`, through which the paths inside the file are followed.
// `path` is the workload's name for the file, and must outlive the object.
struct object *object_create(const struct debug_paths *places, struct elf_file *file,
			     const char *path, const struct access *access);
void object_destroy(struct object *object); // Accepts NULL.

const struct elf_file *object_file(const struct object *object);

// Looks on this machine for the debug file now rather than on first need.
void object_secure_debug_file(struct object *object);

// How much lookups of this depth can tell, judged without reading any table.
enum name_detail object_detail(struct object *object, enum lookup_depth depth);

// Adding `bias` to an address gives its offset.
void object_find(struct object *object, uint64_t address, uint64_t bias, enum lookup_depth depth,
		 struct symbol_match *ret);
void object_find_data(struct object *object, uint64_t address, struct symbol_match *ret);

bool object_function_range(struct object *object, uint64_t address, struct range *ret);
bool object_go_frame(struct object *object, uint64_t address, struct go_frame *ret);

// The address of the symbol by which a kernel is placed, or 0. The first answer is kept.
uint64_t object_text_anchor(struct object *object, const char *symbol);

size_t object_read(struct object *object, uint64_t offset, void *buffer, size_t size);
Dwarf_CFI *object_cfi(struct object *object, enum cfi_section section);
