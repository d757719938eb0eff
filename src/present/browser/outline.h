// A table's rows, and the call trees that are open under them, as a list of lines. What is open is
// remembered by name, so it stays open when the table is built anew.
#pragma once

#include "query/row_tree.h"

enum fold {
	FOLD_NONE,
	FOLD_CLOSED,
	FOLD_OPEN,
};

struct outline_line {
	uint64_t identity; // The same in every table that has this line.
	uint32_t row;
	uint32_t depth; // 0 for the row itself.
	enum fold fold;
	// Within a tree: its node. One that carries all of its parent's samples continues that.
	uint32_t label;
	struct amount amount, parent_amount;
	bool continues;
};

struct outline_options {
	bool has_trees;
	struct row_tree_options tree; // Its least_period bounds only what opens all at once.
	bool (*shows_row)(const void *context, const struct row *row);
	const void *context;
};

// A zeroed one is empty.
struct outline {
	VEC(struct outline_line) lines;

	const struct table *table;
	struct outline_options options;
	struct row_members members;
	GHashTable *opened; // Identities.
};

// The table must last until the next outline_show() or outline_clear().
void outline_show(struct outline *outline, const struct table *table,
		  const struct outline_options *options);
void outline_clear(struct outline *outline);

// Opens or closes a line. With `deep`, also what is large enough below it.
void outline_toggle(struct outline *outline, size_t line, bool deep);
void outline_open_all(struct outline *outline);
void outline_close_all(struct outline *outline);

// The index of the line with this identity, or `otherwise`.
size_t outline_find(const struct outline *outline, uint64_t identity, size_t otherwise);
// The line that opened this one; a row is its own.
size_t outline_parent(const struct outline *outline, size_t line);

// The function of a line within a tree, and a frame of it.
const struct profile_function *outline_function(const struct outline *outline,
						const struct outline_line *line);
uint32_t outline_frame(const struct outline *outline, const struct outline_line *line);
