#include <math.h>

#include "base/text.h"
#include "binary/shorten.h"
#include "present/compare/format.h"

// Rows without a significant change show from this share of the total on.
#define SMALL_PERCENT 1.0
#define RED "\033[31m"
#define GREEN "\033[32m"
#define PLAIN "\033[0m"

enum {
	GAP = 2,
	NARROWEST_NAME = 20,
	WIDEST_NAME = 100, // Off a terminal.
};

enum column {
	COLUMN_BEFORE,
	COLUMN_AFTER,
	COLUMN_CHANGE,
	COLUMN_MARGIN,
	COLUMN_PERCENT,
	COLUMN_VERDICT,
	COLUMNS
};

struct comparison_line {
	struct figure cells[COLUMNS];
	char *name;
	const char *dso;   // Or NULL.
	const char *color; // Or NULL.
};

struct comparison_sheet {
	VEC(struct comparison_line) lines;
	size_t hidden_rows;
};

static struct comparison_line line_of(const struct compared_event *event,
				      const struct change *change, char *name, const char *dso)
{
	const struct difference *difference = &change->difference;
	struct comparison_line line = {
		.cells = {
			[COLUMN_BEFORE] = period_figure(event, change->means[BEFORE], false),
			[COLUMN_AFTER] = period_figure(event, change->means[AFTER], false),
			[COLUMN_CHANGE] = period_figure(event, difference->change, true),
			[COLUMN_VERDICT] = { "no change" },
		},
		.name = name,
		.dso = dso,
	};

	g_snprintf(line.cells[COLUMN_MARGIN].text, sizeof(struct figure), "+- %s",
		   period_figure(event, difference->margin, false).text);
	if (difference->significant) {
		line.cells[COLUMN_PERCENT] = percent_figure(change);
		line.cells[COLUMN_VERDICT] = difference->change > 0 ?
						     (struct figure){ "increase" } :
						     (struct figure){ "decrease" };
		line.color = difference->change > 0 ? RED : GREEN;
	} else if (difference->margin > fmax(change->means[BEFORE], change->means[AFTER]) / 2) {
		line.cells[COLUMN_VERDICT] = (struct figure){ "too noisy" };
	}
	return line;
}

static struct comparison_line titles(const struct sort_order *order)
{
	GString *keys = g_string_new(NULL);

	for (size_t i = 0; i < order->count; i++)
		g_string_append_printf(keys, "%s%s", i ? "  " : "", order->keys[i]->title);
	return (struct comparison_line){
		{ { "Before" },
		  { "After" },
		  { "Change" },
		  { "95% interval" },
		  { "" },
		  { "Verdict" } },
		g_string_free(keys, false),
	};
}

static bool is_small(const struct compared_event *event, const struct compared_row *row)
{
	return !row->change.difference.significant &&
	       fmax(compared_row_percent(event, row, BEFORE),
		    compared_row_percent(event, row, AFTER)) < SMALL_PERCENT;
}

static struct comparison_sheet lay_out(const struct comparison *comparison,
				       const struct compared_event *event,
				       const struct compare_format *format)
{
	struct comparison_sheet sheet = { 0 };

	if (!format->quiet) {
		vec_push(&sheet.lines, titles(&comparison->options.order));
		vec_push(&sheet.lines,
			 line_of(event, &event->total.change, g_strdup("[total]"), NULL));
	}
	for (guint i = 0; i < event->rows->len; i++) {
		const struct compared_row *row = event->rows->pdata[i];

		if (!format->all_rows && is_small(event, row))
			sheet.hidden_rows++;
		else
			vec_push(&sheet.lines, line_of(event, &row->change,
						       g_strjoinv("  ", row->values), row->dso));
	}
	return sheet;
}

static void shorten_names(const struct comparison_sheet *sheet, int room)
{
	g_autofree char **names = g_new(char *, sheet->lines.count + 1);
	int widest_dso = 0;

	for (size_t i = 0; i < sheet->lines.count; i++) {
		names[i] = sheet->lines.items[i].name;
		widest_dso = MAX(widest_dso, text_width(sheet->lines.items[i].dso ?: ""));
	}
	room -= MIN(widest_dso + (int)strlen("  ()"), room / 4);
	names_shorten_apart(names, sheet->lines.count, (size_t)room);
	for (size_t i = 0; i < sheet->lines.count; i++)
		sheet->lines.items[i].name = names[i];
}

static void write_lines(struct out *out, const struct comparison_sheet *sheet,
			const struct compare_format *format)
{
	int widths[COLUMNS] = { 0 }, room = format->width;

	for (int column = 0; column < COLUMNS; column++) {
		vec_for_each(line, &sheet->lines)
			widths[column] = MAX(widths[column], (int)strlen(line->cells[column].text));
		room -= widths[column] ? widths[column] + GAP : 0;
	}
	widths[COLUMN_VERDICT] *= -1;
	room = format->width ? MAX(room, NARROWEST_NAME) : WIDEST_NAME;
	if (format->width || !format->all_rows)
		shorten_names(sheet, room);
	vec_for_each(line, &sheet->lines) {
		bool colored = format->color && line->color;
		g_autofree char *name = line->dso ?
						g_strdup_printf("%s  (%s)", line->name, line->dso) :
						g_strdup(line->name);
		g_autofree char *fitted = format->width ? text_fit(name, room) : NULL;

		out_text(out, colored ? line->color : "");
		for (int column = 0; column < COLUMNS; column++) {
			out_padded(out, line->cells[column].text, widths[column]);
			out_repeat(out, ' ', widths[column] ? GAP : 0);
		}
		out_printf(out, "%s%s\n", colored ? PLAIN : "", fitted ?: name);
	}
}

static void write_findings(struct out *out, const struct compared_event *event, size_t hidden_rows)
{
	size_t changed = 0;

	for (guint i = 0; i < event->rows->len; i++)
		changed += ((struct compared_row *)event->rows->pdata[i])
				   ->change.difference.significant;
	if (changed)
		out_printf(out, "\n# %zu of %u rows changed significantly.\n", changed,
			   event->rows->len);
	else if (event->total.change.difference.significant)
		out_text(out, "\n# The total changed significantly, but no single row did.\n");
	else
		out_text(out, "\n# There is no significant change.\n");
	if (hidden_rows)
		out_printf(
			out,
			"# %zu rows under %g%% with no significant change are hidden; -v shows them.\n",
			hidden_rows, SMALL_PERCENT);
	if (event->dropped_rows)
		out_printf(out, "# --percent-limit or -b left out %zu rows.\n",
			   event->dropped_rows);
	out_char(out, '\n');
}

static void write_event(struct out *out, const struct comparison *comparison,
			const struct compared_event *event, const struct compare_format *format)
{
	struct comparison_sheet sheet = lay_out(comparison, event, format);
	bool repeats = comparison->recordings[BEFORE] + comparison->recordings[AFTER] > SIDES;

	if (!format->quiet) {
		out_printf(out, "# %s, in %s%s", event->name, period_unit(event),
			   comparison->options.children ? ", with callees" : "");
		if (repeats)
			out_printf(out, ": the mean of %zu %s before and %zu after",
				   comparison->recordings[BEFORE],
				   comparison->is_of_hosts ? "hosts" : "recordings",
				   comparison->recordings[AFTER]);
		out_text(out, "\n\n");
	}
	write_lines(out, &sheet, format);
	if (!format->quiet)
		write_findings(out, event, sheet.hidden_rows);
	vec_for_each(line, &sheet.lines)
		g_free(line->name);
	vec_free(&sheet.lines);
}

void compare_text(struct out *out, const struct compared *compared,
		  const struct compare_format *format)
{
	g_auto(GStrv) notes = comparison_notes(compared);

	vec_for_each(event, &compared->comparison->events)
		if (compared_event_has_samples(event))
			write_event(out, compared->comparison, event, format);
	for (char **note = notes; *note && !format->quiet; note++)
		out_printf(out, "# %s\n", *note);
}
