#include "present/counts/changes.h"

#include <math.h>

#include "base/text.h"
#include "present/counts/format.h"

enum {
	WIDEST_NAME = 60
};

static const char *const verdicts[] = {
	[VERDICT_SAME] = "no significant change",
	[VERDICT_UP] = "significant increase",
	[VERDICT_DOWN] = "significant decrease",
	[VERDICT_ONE_RUN] = "no interval from a single run",
	[VERDICT_NOT_BEFORE] = "not counted before",
	[VERDICT_NOT_AFTER] = "not counted after",
	[VERDICT_OTHER_UNIT] = "the units differ",
};

static struct figure mean_of(const struct summary *summary)
{
	if (!summary->count)
		return (struct figure){ "-" };
	return figure_of(summary->mean, summary->mean < 1e5 ? 2 : 0, true);
}

// A change from zero is no percentage, and is given in the event's unit.
static struct figure amount(const struct count_change *change, double margins)
{
	struct figure figure;

	if (change->before.mean > 0)
		g_snprintf(figure.text, sizeof(figure.text), "%+.2f%%",
			   change->percent + margins * change->margin_percent);
	else
		g_snprintf(figure.text, sizeof(figure.text), "%+.2f",
			   change->difference.change + margins * change->difference.margin);
	return figure;
}

static void print_change(const struct count_change *change, int width, FILE *out)
{
	g_autofree char *interval =
		change->difference.has_margin ?
			g_strjoin(" .. ", amount(change, -1).text, amount(change, 1).text, NULL) :
			g_strdup("");

	fprintf(out, "%s%*s %14s %14s %-4s %9s  %-20s %s%s\n", change->name,
		MAX(width - text_width(change->name), 0), "", mean_of(&change->before).text,
		mean_of(&change->after).text, change->unit,
		change_is_known(change) ? amount(change, 0).text : "", interval,
		verdicts[change->verdict],
		change->other_contexts ? " (the two were not filtered alike)" : "");
}

void changes_print_text(const count_change_list *changes, FILE *out)
{
	int width = (int)strlen("event");
	bool single = false, apart = false;

	for (guint i = 0; i < changes->count; i++) {
		const struct count_change *change = &changes->items[i];

		width = MAX(width, MIN(text_width(change->name), WIDEST_NAME));
		single |= change->verdict == VERDICT_ONE_RUN;
		apart |= !change->paired && change->drift_percent > 0;
	}
	fprintf(out, "%-*s %14s %14s %-4s %9s  %s\n", width, "event", "before", "after", "",
		"change", "95% interval");
	for (guint i = 0; i < changes->count; i++)
		print_change(&changes->items[i], width, out);
	if (single || apart)
		fprintf(out,
			"\n%s\nTo see smaller changes, run: cleanperf compare 'BEFORE' 'AFTER'\n",
			single ?
				"A single run cannot tell a change from noise." :
				"The runs were not made in turn, so the intervals allow for drift (--drift).");
	else if (changes->count && changes->items[0].paired)
		fputs("\nThe runs were made in turn: a change is the median over their pairs.\n",
		      out);
}

static json_t *side(const struct summary *summary)
{
	if (!summary->count)
		return json_null();
	return json_pack("{sf sf sf sI}", "mean", summary->mean, "median", summary->median,
			 "deviation", summary->deviation, "runs", (json_int_t)summary->count);
}

void changes_print_json(const count_change_list *changes, FILE *out)
{
	for (guint i = 0; i < changes->count; i++) {
		const struct count_change *change = &changes->items[i];
		const struct difference *difference = &change->difference;
		json_auto_t *object = json_pack(
			"{ss ss so so ss sb sb}", "event", change->name, "unit", change->unit,
			"before", side(&change->before), "after", side(&change->after), "verdict",
			verdicts[change->verdict], "significant", difference->significant,
			"filtered-alike", !change->other_contexts);

		set_number(object, "change", change_is_known(change) ? difference->change : NAN);
		set_number(object, "margin", difference->has_margin ? difference->margin : NAN);
		set_number(object, "change-percent",
			   change_is_known(change) ? change->percent : NAN);
		set_number(object, "margin-percent",
			   difference->has_margin ? change->margin_percent : NAN);
		json_object_set_new(object, "paired", json_boolean(change->paired));
		set_number(object, "drift-percent", change->drift_percent);
		print_json_line(object, out);
	}
}
