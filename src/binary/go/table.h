// The function table that every Go program carries for its own tracebacks, stripped or not. It is
// read as Go 1.16 and later write it. Addresses are link-time ones. Not thread-safe.
#pragma once

#include "binary/code.h"
#include "binary/elf/elf_file.h"
#include "binary/table/symbol_match.h"

struct go_table *go_table_read(struct elf_file *file); // NULL if there is none.
void go_table_destroy(struct go_table *table);	       // Accepts NULL.

// These give false for an address outside the table, and for a NULL table.
// The range's item is the function's name.
bool go_table_function(const struct go_table *table, uint64_t address, struct range *ret);
bool go_table_line(const struct go_table *table, uint64_t address, struct source_frame *ret);
bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *ret);
