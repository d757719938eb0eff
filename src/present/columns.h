// A table's rows as lines of text, for the text report and the browser.
#pragma once

#include "base/out.h"
#include "present/report_format.h"

// Where perf turns a share red, and green.
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

// In a text report, rows stand this far in, under titles that follow a comment sign.
#define ROW_MARGIN 2

struct columns {
	const struct table *table;
	const struct report_format *format;
	struct amount whole; // What shares are shares of.
	struct column {
		enum column_kind kind;
		size_t key;
		const char *title;
		int width;
		bool is_fixed; // The user chose the width.
	} items[MOST_COLUMNS];
	size_t count;
	const struct section *section; // If its tables share each column of figures.
};

// Sizes the columns for the first `row_count` rows, within the format's width. It borrows both.
struct columns columns_lay_out(const struct table *table, const struct report_format *format,
			       size_t row_count);
// The same for a section, whose first table gives the rows.
struct columns columns_lay_out_section(const struct section *section,
				       const struct report_format *format, size_t row_count);
// Gives the rest of the width to the last column, for rows that had no say in the layout.
void columns_widen_last(struct columns *columns);

// Each writes one line without its end. Colours are escape codes, if the format has them.
void columns_titles(struct out *out, const struct columns *columns);
void columns_rules(struct out *out, const struct columns *columns); // The dots under the titles.
void columns_row(struct out *out, const struct columns *columns, const struct row *row);

// The escape code for a share, or NULL for one too small to stand out.
const char *percent_color(double percent);

// "  12.34%" in seven columns or more, in red or green as in perf.
void out_percent(struct out *out, double percent, int width, bool color);

// A call tree's node in at most `width` columns, or any number for 0; for g_free().
char *tree_label(const struct profile *profile, uint32_t label, bool by_address, int width);
