#include <math.h>

#include "base/text.h"
#include "present/counts/format.h"
#include "present/counts/trial.h"

// A change of this many margins is found nine times in ten.
#define MARGINS_TO_SHOW 1.5

enum {
	NOTE_WIDTH = 80
};

enum column {
	COLUMN_NAME,
	COLUMN_BEFORE,
	COLUMN_AFTER,
	COLUMN_UNIT,
	COLUMN_CHANGE,
	COLUMN_MARGIN,
	COLUMN_VERDICT,
	COLUMNS
};

const char *trial_verdict(const struct trial *trial, const struct trial_row *row)
{
	bool is_time = g_str_equal(row->unit, "msec");

	if (!row->is_judged)
		return "not judged";
	if (row->change.significant && row->change.percent > 0)
		return is_time ? "slower" : "more";
	if (row->change.significant)
		return is_time ? "faster" : "fewer";
	return row->change.has_margin && row->change.margin <= SETTLING_MARGIN ? "no change" :
										 "cannot tell";
}

PRINTF_LIKE(2, 3) static void add_note(GPtrArray *notes, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	g_ptr_array_add(notes, text_clean(text));
}

static void describe_method(GPtrArray *notes, const struct trial *trial)
{
	static const char *const ends[] = { [END_KNOWN] = ", until the answer was known",
					    [END_OF_TIME] = ", until the time was up",
					    [END_OF_PAIRS] = "",
					    [END_INTERRUPTED] = ", until a signal came" };
	g_autofree char *place =
		trial->cpu < 0 ? g_strdup("") : g_strdup_printf(" on CPU %d", trial->cpu);

	add_note(
		notes,
		"%zu pair%s ran %s%s for %.1f s%s. The intervals hold all together with 95%% confidence.",
		trial->pairs, trial->pairs == 1 ? "" : "s",
		trial->together ? "together" : "in turn", place, trial->seconds, ends[trial->end]);
	if (trial->together)
		add_note(
			notes,
			"Together, the two share caches and files, and elapsed time means nothing.");
	vec_for_each(row, &trial->rows) {
		if (row->is_multiplexed)
			add_note(
				notes,
				"%s was multiplexed, so its counts are estimates; give fewer events.",
				row->name);
	}
}

static void describe_corrections(GPtrArray *notes, const struct trial *trial)
{
	const struct trial_row *elapsed = vec_last(&trial->rows);

	if (trial->why_interrupts_stay)
		add_note(notes, "Interrupts are left in: %s.", trial->why_interrupts_stay);
	else
		add_note(
			notes,
			"Interrupts are taken out, with an estimate of their entry, except the softirqs that the commands raised themselves.");
	if (elapsed->is_split)
		add_note(
			notes,
			"Time on the run queue is taken out of elapsed, which was %s and %s msec on the wall.",
			figure_of(elapsed->raw_medians[BEFORE], 2, true).text,
			figure_of(elapsed->raw_medians[AFTER], 2, true).text);
	else if (!trial->together)
		add_note(
			notes,
			"Elapsed is as on the wall: with several threads or processes, a wait for a CPU or an interrupt need not delay the end.");
}

static void describe_spread(GPtrArray *notes, const struct trial *trial)
{
	static const char *const causes[] = { "the run queue", "interrupts",
					      "the CPU's speed or the work itself",
					      "sleep and I/O" };
	double percents[SPREAD_CAUSES];
	const struct trial_row *row = trial_spread(trial, percents);
	g_autoptr(GString) text = g_string_new(NULL);

	for (int cause = 0; row && cause < SPREAD_CAUSES; cause++) {
		if (percents[cause] >= 0.5)
			g_string_append_printf(
				text, "%s%.0f%% %s%s (%s)", text->len ? ", " : "", percents[cause],
				cause == SPREAD_CPU_SPEED && trial->why_interrupts_stay ?
					"interrupts, " :
					"",
				causes[cause], cause <= SPREAD_INTERRUPTS ? "taken out" : "left");
	}
	if (row)
		add_note(notes, "Of the spread in %s: %s.", row->name, text->str);
}

static void advise(GPtrArray *notes, const struct trial *trial)
{
	const struct trial_row *best = NULL;

	vec_for_each(row, &trial->rows) {
		if (row->is_judged && !row->change.significant &&
		    !trial_row_is_settled(trial, row) &&
		    (!best || row->change.margin < best->change.margin))
			best = row;
	}
	if (!best)
		return;
	if (!best->change.has_margin || isinf(best->change.margin)) {
		add_note(
			notes,
			"So few pairs cannot tell a change from noise; ten take about %.0f s (-r 10).",
			ceil(10 * trial->seconds / (double)trial->pairs));
		return;
	}
	add_note(
		notes,
		"A change of about %.2g%% in %s would have shown. To see half of that takes about four times as long (--max-time %.0f).",
		MARGINS_TO_SHOW * best->change.margin, best->name, ceil(4 * trial->seconds));
	if (!trial->together)
		add_note(notes,
			 "If the commands only compute, --together gives both the same noise.");
}

GStrv trial_notes(const struct trial *trial)
{
	GPtrArray *notes = g_ptr_array_new();

	describe_method(notes, trial);
	describe_corrections(notes, trial);
	describe_spread(notes, trial);
	advise(notes, trial);
	g_ptr_array_add(notes, NULL);
	return (GStrv)g_ptr_array_free(notes, false);
}

static GStrv cells_of(const struct trial *trial, const struct trial_row *row)
{
	GStrv cells = g_new0(char *, COLUMNS + 1);
	const struct paired_change *change = &row->change;

	cells[COLUMN_NAME] = text_clean(row->name);
	for (enum side side = 0; side < SIDES; side++)
		cells[COLUMN_BEFORE + side] = g_strdup(figure_of(row->medians[side],
								 row->is_metric ? 3 :
								 *row->unit	? 2 :
										  0,
								 true)
							       .text);
	cells[COLUMN_UNIT] = text_clean(row->unit);
	cells[COLUMN_CHANGE] = !row->is_judged	      ? g_strdup("") :
			       isinf(change->percent) ? g_strdup("from zero") :
							g_strdup_printf("%+.2f%%", change->percent);
	cells[COLUMN_MARGIN] = row->is_judged && change->has_margin && isfinite(change->margin) ?
				       g_strdup_printf("+- %.2f", change->margin) :
				       g_strdup("");
	cells[COLUMN_VERDICT] = g_strdup(trial_verdict(trial, row));
	return cells;
}

// Of GStrv, with the titles first.
static GPtrArray *lines_of(const struct trial *trial)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);

	g_ptr_array_add(lines,
			g_strsplit("event,before,after,,change,95% interval,verdict", ",", -1));
	vec_for_each(row, &trial->rows) {
		if (row->sides[BEFORE].kept.count)
			g_ptr_array_add(lines, cells_of(trial, row));
	}
	return lines;
}

static bool is_number(enum column column)
{
	return column != COLUMN_NAME && column != COLUMN_UNIT && column != COLUMN_VERDICT;
}

static char *commands_text(const struct trial_subject *subject)
{
	g_autofree char *before = text_clean(subject->commands[BEFORE]),
			*after = text_clean(subject->commands[AFTER]);

	return g_strdup_printf("before: %s\nafter:  %s\n", before, after);
}

void trial_print_text(struct out *out, const struct trial_subject *subject)
{
	g_autoptr(GPtrArray) lines = lines_of(subject->trial);
	g_auto(GStrv) notes = trial_notes(subject->trial);
	g_autofree char *commands = commands_text(subject);
	int widths[COLUMNS] = { 0 };

	for (guint i = 0; i < lines->len; i++)
		for (int column = 0; column < COLUMN_VERDICT; column++)
			widths[column] =
				MAX(widths[column], text_width(((GStrv)lines->pdata[i])[column]));
	out_printf(out, "%s\n", commands);
	for (guint i = 0; i < lines->len; i++) {
		for (int column = 0; column < COLUMNS; column++) {
			out_padded(out, ((GStrv)lines->pdata[i])[column],
				   is_number(column) ? widths[column] : -widths[column]);
			out_text(out, column == COLUMN_VERDICT ? "\n" :
				      column == COLUMN_AFTER   ? " " :
								 "  ");
		}
	}
	out_char(out, '\n');
	for (char **note = notes; *note; note++) {
		g_auto(GStrv) wrapped = text_wrap(*note, NOTE_WIDTH);

		for (char **line = wrapped; *line; line++)
			out_printf(out, "%s\n", *line);
	}
}

static void print_escaped(struct out *out, const char *text)
{
	for (; *text; text++) {
		if (strchr("\\`*_[]<>|&~$@", *text))
			out_char(out, '\\');
		out_char(out, *text);
	}
}

// Unlike a fence, an indentation cannot be ended from within.
void markdown_print_verbatim(struct out *out, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line; line++)
		out_printf(out, "%s%s\n", **line ? "    " : "", *line);
}

void trial_print_markdown(struct out *out, const struct trial_subject *subject)
{
	g_autoptr(GPtrArray) lines = lines_of(subject->trial);
	g_auto(GStrv) notes = trial_notes(subject->trial);
	g_autofree char *commands = commands_text(subject);

	markdown_print_verbatim(out, commands);
	for (guint i = 0; i < lines->len; i++) {
		for (int column = 0; column < COLUMNS; column++) {
			out_text(out, "| ");
			print_escaped(out, ((GStrv)lines->pdata[i])[column]);
			out_char(out, ' ');
		}
		out_text(out, "|\n");
		for (int column = 0; !i && column < COLUMNS; column++)
			out_text(out, is_number(column) ? "| ---: " : "| --- ");
		out_text(out, i ? "" : "|\n");
	}
	for (char **note = notes; *note; note++) {
		out_char(out, '\n');
		print_escaped(out, *note);
		out_char(out, '\n');
	}
}
