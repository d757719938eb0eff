// A row's call tree as text, in perf's four styles.
#pragma once

#include "present/columns.h"

// Whether the row is large enough for any of its tree to pass the limit.
bool row_has_tree(const struct columns *columns, const struct row *row);

// How deep the trees of a table with children are drawn.
size_t tree_most_levels(const struct row_members *members);
void tree_text(struct out *out, const struct columns *columns, const struct row_members *members,
	       size_t row);
