#include "present/columns.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "binary/shorten.h"
#include "present/summary.h"

#define GAP 2
#define NARROWEST_KEY 8
// A rare, very long value should not push the next column away from all the others.
#define WIDEST_PADDING 60

static const char *const titles[] = {
	[COLUMN_COUNTER_SHARE] = "Est. share", [COLUMN_COUNTER] = "Est. amount",
	[COLUMN_CHILDREN] = "Children",	       [COLUMN_SELF] = "Self",
	[COLUMN_SAMPLES] = "Samples",	       [COLUMN_PERIOD] = "Period",
	[COLUMN_MEAN_CYCLES] = "Avg Cycles",
};

static char *fit_name(const char *prefix, const char *name, const char *suffix, int width)
{
	int room = width - text_width(prefix) - text_width(suffix);

	if (!width || text_width(name) <= room)
		return g_strconcat(prefix, name, suffix, NULL);
	g_autofree char *shorter = name_shorten(name, (size_t)MAX(room, NARROWEST_KEY));
	g_autofree char *whole = g_strconcat(prefix, shorter, suffix, NULL);

	return text_fit(whole, width);
}

static char *key_text(const struct table *table, const struct row *row, size_t index, int width)
{
	const struct sort_key *key = table->options.order.keys[index];
	struct key_value value = table_value(table, row, index);

	if (key->style == STYLE_SYMBOL)
		return fit_name(value.number & SYMBOL_KERNEL ? "[k] " : "[.] ", value.text,
				value.number & SYMBOL_INLINED ? " (inlined)" : "", width);
	g_autofree char *text = key_value_text(key, value);

	return width ? text_fit(text, width) : TAKE(text);
}

static struct column key_column(const struct columns *columns, size_t key, size_t row_count,
				bool is_last)
{
	const struct table *table = columns->table;
	const char *title = table->options.order.keys[key]->title;
	int width = text_width(title);

	for (size_t i = 0; (!is_last || columns->format->width) && i < row_count; i++) {
		g_autofree char *text = key_text(table, &table->rows.items[i], key, 0);

		width = MAX(width, text_width(text));
	}
	if (!columns->format->width)
		width = MIN(width, WIDEST_PADDING);
	return (struct column){ COLUMN_KEY, key, title, width };
}

// Symbols say the most, so they may be this many times as wide as the other keys.
static int claim_of(const struct columns *columns, const struct column *column)
{
	enum key_style style = columns->table->options.order.keys[column->key]->style;

	return style == STYLE_SYMBOL || style == STYLE_OFFSET ? 3 : 1;
}

static void narrow_to(struct columns *columns, int width)
{
	struct column *end = columns->items + columns->count;
	int excess = -width - GAP;

	for (struct column *column = columns->items; column < end; column++) {
		column->width = MIN(column->width, width);
		excess += column->width + GAP;
	}
	for (; excess > 0; excess--) {
		struct column *widest = NULL;

		for (struct column *column = columns->items; column < end; column++) {
			if (column->kind == COLUMN_KEY && !column->is_fixed &&
			    column->width > NARROWEST_KEY &&
			    (!widest || column->width * claim_of(columns, widest) >
						widest->width * claim_of(columns, column)))
				widest = column;
		}
		if (!widest)
			return;
		widest->width--;
	}
}

static int digits(uint64_t number)
{
	return g_snprintf(NULL, 0, "%" PRIu64, number);
}

static struct column figure_column(const struct table *table, enum column_kind kind)
{
	const char *title =
		kind == COLUMN_SELF && !table->options.children ? "Overhead" : titles[kind];
	int width = kind == COLUMN_SELF	   ? (int)strlen("Overhead") :
		    kind == COLUMN_SAMPLES ? digits(table->total.samples) :
		    kind == COLUMN_PERIOD  ? digits(table->total.period) :
					     0;

	return (struct column){ kind, 0, title, MAX(width, text_width(title)) };
}

static struct column_choice usual_columns(const struct table *table,
					  const struct report_format *format)
{
	const struct profile *profile = table->view->profile;
	const bool wanted[COLUMN_KEY] = {
		[COLUMN_COUNTER_SHARE] = profile->counter_shares,
		[COLUMN_COUNTER] = profile->counter_shares,
		[COLUMN_CHILDREN] = table->options.children,
		[COLUMN_SELF] = true,
		[COLUMN_SAMPLES] = format->show_samples,
		[COLUMN_PERIOD] = format->show_period,
		[COLUMN_MEAN_CYCLES] = profile->options.mode == PROFILE_BLOCKS,
	};
	struct column_choice choice = { 0 };

	for (enum column_kind kind = 0; kind < COLUMN_KEY; kind++) {
		if (wanted[kind])
			choice.items[choice.count++] = (struct chosen_column){ kind, 0 };
	}
	// A hierarchy shows the earlier keys on the lines above.
	for (size_t key = format->hierarchy ? table->options.order.count - 1 : 0;
	     key < table->options.order.count; key++)
		choice.items[choice.count++] = (struct chosen_column){ COLUMN_KEY, key };
	return choice;
}

static struct column shared_column(const struct section *section, enum column_kind kind)
{
	struct column column = figure_column(section->tables[0], kind);

	for (size_t i = 1; i < section->count; i++)
		column.width += GAP + figure_column(section->tables[i], kind).width;
	return column;
}

struct columns columns_lay_out_section(const struct section *section,
				       const struct report_format *format, size_t row_count)
{
	const struct table *table = section->tables[0];
	struct column_choice choice =
		format->chosen.count ? format->chosen : usual_columns(table, format);
	struct columns columns = { table, format, report_whole(table, format),
				   .count = choice.count,
				   .section = section->count > 1 ? section : NULL };

	for (size_t i = 0; i < choice.count; i++)
		columns.items[i] = choice.items[i].kind == COLUMN_KEY ?
					   key_column(&columns, choice.items[i].key, row_count,
						      i + 1 == choice.count) :
					   shared_column(section, choice.items[i].kind);
	for (size_t i = 0; i < choice.count; i++) {
		struct column *column = &columns.items[i];

		// A figure is never cut.
		if ((column->is_fixed = format->widths[i]))
			column->width = MAX(format->widths[i],
					    column->kind == COLUMN_KEY ? 0 : column->width);
	}
	if (format->width && !format->separator)
		narrow_to(&columns, format->width);
	return columns;
}

struct columns columns_lay_out(const struct table *table, const struct report_format *format,
			       size_t row_count)
{
	return columns_lay_out_section(&(struct section){ { (struct table *)table }, 1 }, format,
				       row_count);
}

void columns_widen_last(struct columns *columns)
{
	struct column *last = &columns->items[columns->count - 1];
	int room = columns->format->width;

	for (struct column *column = columns->items; column < last; column++)
		room -= column->width + GAP;
	last->width = MAX(last->width, room);
}

// Starts a cell, and returns the width for out_padded() and its like.
static int open_cell(struct out *out, const struct columns *columns, size_t index)
{
	const struct column *column = &columns->items[index];

	if (columns->format->separator) {
		out_text(out, index ? columns->format->separator : "");
		return 0;
	}
	out_repeat(out, ' ', index ? GAP : 0);
	if (column->kind != COLUMN_KEY)
		return column->width;
	return index + 1 < columns->count ? -column->width : 0;
}

static int room_in(const struct columns *columns, const struct column *column)
{
	return (columns->format->width || column->is_fixed) && !columns->format->separator ?
		       column->width :
		       0;
}

// As in perf, a separator within a name becomes a dot.
static void write_text(struct out *out, const struct columns *columns, const char *text, int width)
{
	const char *separator = columns->format->separator;

	if (!separator) {
		out_padded(out, text, width);
		return;
	}
	g_autoptr(GString) field = g_string_new(text);

	g_string_replace(field, separator, strchr(separator, '.') ? "_" : ".", 0);
	out_text(out, field->str);
}

void columns_titles(struct out *out, const struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++) {
		g_autofree char *title = text_fit(columns->items[i].title, columns->items[i].width);

		write_text(out, columns, title, open_cell(out, columns, i));
	}
}

void columns_rules(struct out *out, const struct columns *columns)
{
	for (size_t i = 0; i < columns->count; i++) {
		open_cell(out, columns, i);
		out_repeat(out, '.', columns->items[i].width);
	}
}

const char *percent_color(double percent)
{
	return percent >= HOT_PERCENT ? "\033[31m" : percent >= WARM_PERCENT ? "\033[32m" : NULL;
}

void out_percent(struct out *out, double percent, int width, bool color)
{
	uint64_t hundredths = (uint64_t)llrint(CLAMP(percent, 0, 1e12) * 100);
	bool marked = color && percent_color(percent);

	if (marked)
		out_text(out, percent_color(percent));
	out_decimal(out, hundredths / 100, MAX(width - (int)strlen(".00%"), 0));
	out_bytes(out,
		  (char[]){ '.', "0123456789"[hundredths / 10 % 10], "0123456789"[hundredths % 10],
			    '%' },
		  4);
	if (marked)
		out_text(out, "\033[m");
}

static void write_cell(struct out *out, const struct columns *columns, const struct column *column,
		       const struct row *row, int width)
{
	double counted = columns->table->view->profile->weighed.total;
	bool color = columns->format->color;
	g_autofree char *text = NULL;

	switch (column->kind) {
	case COLUMN_COUNTER_SHARE:
		out_percent(out, counted > 0 ? 100 * row->counter / counted : 0, width, color);
		return;
	case COLUMN_CHILDREN:
	case COLUMN_SELF:
		out_percent(
			out,
			percent_of((column->kind == COLUMN_SELF ? row->self : row->children).period,
				   columns->whole.period),
			width, color);
		return;
	case COLUMN_SAMPLES:
	case COLUMN_PERIOD:
		out_decimal(out,
			    column->kind == COLUMN_SAMPLES ? row->self.samples : row->self.period,
			    width);
		return;
	case COLUMN_COUNTER:
		text = short_number(row->counter);
		break;
	case COLUMN_MEAN_CYCLES:
		text = row->weight ? short_number((double)row->weight / (double)row->self.samples) :
				     g_strdup("-");
		break;
	case COLUMN_KEY:
		text = key_text(columns->table, row, column->key, room_in(columns, column));
		break;
	}
	write_text(out, columns, text, width);
}

static void write_shared_cell(struct out *out, const struct columns *columns,
			      const struct column *column, const struct row *row)
{
	const struct report_format *format = columns->format;

	for (size_t i = 0; i < columns->section->count; i++) {
		const struct table *table = columns->section->tables[i];
		struct columns own = { table, format, report_whole(table, format) };

		out_repeat(out, ' ', i ? GAP : 0);
		write_cell(out, &own, column, table_same_row(table, row),
			   format->separator ? 0 : figure_column(table, column->kind).width);
	}
}

void columns_row(struct out *out, const struct columns *columns, const struct row *row)
{
	for (size_t i = 0; i < columns->count; i++) {
		int width = open_cell(out, columns, i);

		if (columns->section && columns->items[i].kind != COLUMN_KEY)
			write_shared_cell(out, columns, &columns->items[i], row);
		else
			write_cell(out, columns, &columns->items[i], row, width);
	}
}

char *tree_label(const struct profile *profile, uint32_t label, bool by_address, int width)
{
	const struct profile_frame *frame = by_address ? &profile->frames.items[label] : NULL;
	const struct profile_function *function =
		&profile->functions.items[frame ? frame->function : label];
	g_autoptr(GString) suffix = g_string_new(NULL);

	if (frame && frame->file) {
		g_autofree char *file = g_path_get_basename(frame->file);

		g_string_printf(suffix, " %s:%" PRIu32, file, frame->line);
	} else if (frame && frame->size) {
		g_string_printf(suffix, "+0x%" PRIx64, frame->offset - frame->start);
	}
	g_string_append(suffix, function->inlined ? " (inlined)" : "");
	return fit_name("", function->name, suffix->str, width);
}
