// What a report shows, in text, JSON or the browser.
#pragma once

#include "query/row_tree.h"

enum tree_style {
	TREE_NONE,
	TREE_GRAPH,
	TREE_FRACTAL,
	TREE_FLAT,
	TREE_FOLDED
};

enum tree_value {
	TREE_PERCENT,
	TREE_PERIOD,
	TREE_COUNT
};

struct tree_format {
	enum tree_style style;
	enum tree_direction direction;
	enum tree_value value;
	bool by_address;
	double percent_limit;
	size_t most_paths; // For the flat and folded styles; 0 for all.
};

enum column_kind {
	COLUMN_COUNTER_SHARE,
	COLUMN_COUNTER,
	COLUMN_CHILDREN,
	COLUMN_SELF,
	COLUMN_SAMPLES,
	COLUMN_PERIOD,
	COLUMN_MEAN_CYCLES,
	COLUMN_KEY,
};

#define MOST_COLUMNS (COLUMN_KEY + SORT_MOST_KEYS)

// The columns that were asked for, in their order and none twice.
struct column_choice {
	struct chosen_column {
		enum column_kind kind;
		size_t key; // In the sort order.
	} items[MOST_COLUMNS];
	size_t count;
};

struct report_format {
	struct sort_order order;
	struct column_choice chosen; // Empty for the usual figures and then the keys.
	bool hierarchy;		     // Each key's rows stand under those of the key before it.
	bool group;		     // The events of a group stand side by side.
	bool children;		     // For the events that have callers.
	struct tree_format tree;
	double percent_limit; // Smaller rows are hidden, and counted.
	size_t most_rows;     // Per event; 0 for all.
	bool show_samples, show_period;
	bool relative;	       // Shares are of what the name filters keep, not of the whole event.
	bool quiet;	       // Rows only.
	const char *separator; // Between unpadded fields; NULL for aligned columns.
	int width;	       // Lines are cut to fit this many columns; 0 for any length.
	uint16_t widths[MOST_COLUMNS]; // By column, where it is not 0.
	bool color;
};

struct table *report_table(const struct view *view, const struct report_format *format,
			   uint32_t event);

// More would not fit any screen, and each costs a pass over all.
#define MOST_SIDE_BY_SIDE 16

// The tables of one section of a report: of one event, or of those that stand side by side.
struct section {
	struct table *tables[MOST_SIDE_BY_SIDE];
	size_t count;
};

// Builds the section of `*event` or the next that is shown, and moves past its events. It is empty
// after the last.
struct section report_next_section(const struct view *view, const struct report_format *format,
				   uint32_t *event);
void section_clear(struct section *section);

// What the table's shares are shares of.
struct amount report_whole(const struct table *table, const struct report_format *format);

// How many of the first rows pass the limits.
size_t report_row_count(const struct table *table, const struct report_format *format);

// The samples that the other rows hold.
struct amount report_hidden(const struct table *table, size_t row_count);
