#include <math.h>

#include "base/text.h"
#include "present/counts/format.h"
#include "present/counts/trial.h"

static json_t *runs_of(const struct trial_series *series)
{
	json_t *runs = json_array();

	vec_for_each(value, &series->kept)
		json_array_append_new(runs, json_number_or_null(*value));
	return runs;
}

static json_t *row_object(const struct trial *trial, const struct trial_row *row)
{
	json_t *object = json_pack("{ss sf sf ss sI}", "name", row->name, "before",
				   row->medians[BEFORE], "after", row->medians[AFTER], "unit",
				   row->unit, "pairs", (json_int_t)row->sides[BEFORE].kept.count);

	set_number(object, "change_percent", row->change.percent);
	set_number(object, "margin_percent", row->change.has_margin ? row->change.margin : NAN);
	json_object_update_new(object, json_pack("{sb sb ss sf sf so so}", "significant",
						 row->change.significant, "judged", row->is_judged,
						 "verdict", trial_verdict(trial, row), "raw_before",
						 row->raw_medians[BEFORE], "raw_after",
						 row->raw_medians[AFTER], "before_runs",
						 runs_of(&row->sides[BEFORE]), "after_runs",
						 runs_of(&row->sides[AFTER])));
	return object;
}

static json_t *spread_object(const struct trial *trial)
{
	double percents[SPREAD_CAUSES];
	const struct trial_row *row = trial_spread(trial, percents);

	return row ? json_pack("{ss sf sf sf sf}", "of", row->name, "run_queue_percent",
			       percents[SPREAD_QUEUE], "interrupts_percent",
			       percents[SPREAD_INTERRUPTS], "cpu_percent",
			       percents[SPREAD_CPU_SPEED], "waiting_percent",
			       percents[SPREAD_WAITING]) :
		     json_null();
}

json_t *trial_json(const struct trial_subject *subject)
{
	static const char *const ends[] = { [END_KNOWN] = "known",
					    [END_OF_TIME] = "time",
					    [END_OF_PAIRS] = "pairs",
					    [END_INTERRUPTED] = "interrupted" };
	const struct trial *trial = subject->trial;
	g_autofree char *before = text_clean(subject->commands[BEFORE]),
			*after = text_clean(subject->commands[AFTER]);
	g_auto(GStrv) notes = trial_notes(trial);
	json_t *events = json_array(), *sentences = json_array();

	vec_for_each(row, &trial->rows) {
		if (row->sides[BEFORE].kept.count)
			json_array_append_new(events, row_object(trial, row));
	}
	for (char **note = notes; *note; note++)
		json_array_append_new(sentences, json_string(*note));
	return json_pack("{so ss ss sb sf ss sb sb so so}", "events", events, "before", before,
			 "after", after, "together", trial->together, "seconds", trial->seconds,
			 "ended_by", ends[trial->end], "without_interrupts",
			 !trial->why_interrupts_stay, "without_run_queue",
			 vec_last(&trial->rows)->is_split, "spread", spread_object(trial), "notes",
			 sentences);
}
