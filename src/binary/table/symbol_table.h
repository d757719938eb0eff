// Symbols as a range index whose items are names, with one name for each address.
#pragma once

#include "binary/table/range_index.h"

#include <stdbool.h>

struct symbol {
	const char *name; // Must outlive the table.
	uint64_t start, end;
	bool unsized;  // It runs up to the next symbol, and `end` only bounds that.
	uint32_t rank; // Among aliases the highest wins, and of equals the first.
};

void symbol_table_add(struct range_index *table, const struct symbol *symbol);
void symbol_table_finish(struct range_index *table);

bool symbol_has_aliases(const struct range *symbol);
// Whether the end of a symbol found in a table is only that of the gap in which it lies.
bool symbol_is_unsized(const struct range *symbol);
