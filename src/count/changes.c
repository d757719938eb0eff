#include "count/changes.h"

#include <math.h>

// No run shows how far the machine drifts between two sides. One whose runs scatter drifts more.
#define LEAST_TIME_DRIFT 0.005
#define DRIFT_PER_DEVIATION 3
#define USUAL_DRIFT 0.025

struct judging {
	struct turns turns;
	size_t timed_runs; // Of each side, where they are paired.
	double drift, risk;
};

bool count_is_time(const char *name, const char *unit)
{
	return g_str_equal(unit, "msec") || g_str_equal(unit, "ns") || strstr(name, "cycles") ||
	       strstr(name, "clock") || strstr(name, "tsc");
}

static double drift_of(const struct summary *side, bool is_time, double given)
{
	double assumed =
		is_time * LEAST_TIME_DRIFT * side->mean + DRIFT_PER_DEVIATION * side->deviation;

	return given >= 0 ? given * side->mean :
			    fmax(side->deviation, fmin(assumed, USUAL_DRIFT * side->mean));
}

static void compare_apart(struct count_change *change, const struct saved_count *before,
			  const struct saved_count *after, const struct judging *judging)
{
	bool is_time = count_is_time(change->name, change->unit);
	double drift = hypot(drift_of(&change->before, is_time, judging->drift),
			     drift_of(&change->after, is_time, judging->drift)) /
		       sqrt((double)judging->turns.blocks);
	double doubt = hypot(summarize(before->doubts.items, before->doubts.count).mean,
			     summarize(after->doubts.items, after->doubts.count).mean);
	struct difference *difference = &change->difference;

	*difference = compare_means(&change->before, &change->after, drift, judging->risk);
	if (difference->has_margin) {
		*difference = difference_of(difference->change, hypot(difference->margin, doubt));
		change->drift_percent = percent_of_base(drift, change->before.mean);
	}
	change->percent = percent_of_base(difference->change, change->before.mean);
	change->margin_percent = percent_of_base(difference->margin, change->before.mean);
}

// False where the change is no percentage.
static bool compare_pairs(struct count_change *change, const struct saved_count *before,
			  const struct saved_count *after, const struct judging *judging)
{
	bool is_time = count_is_time(change->name, change->unit);
	const struct paired_runs runs = { before->runs.items,	      after->runs.items,
					  before->runs.count,	      before->doubts.items,
					  after->doubts.items,	      !*change->unit,
					  is_time * LEAST_TIME_MARGIN };

	if (!judging->turns.paired || before->runs.count != judging->timed_runs ||
	    after->runs.count != judging->timed_runs)
		return false;
	struct paired_change found = paired_change_of(&runs, judging->risk);
	double unit = change->before.mean / 100;

	if (isinf(found.margin) || unit == 0)
		return false;
	change->percent = found.percent;
	change->margin_percent = found.margin;
	change->difference = difference_of(found.percent * unit, found.margin * unit);
	return change->paired = true;
}

static enum verdict judge(const struct count_change *change)
{
	if (!change->difference.has_margin)
		return VERDICT_ONE_RUN;
	if (!change->difference.significant)
		return VERDICT_SAME;
	return change->difference.change > 0 ? VERDICT_UP : VERDICT_DOWN;
}

static void add_change(count_change_list *changes, const struct saved_count *before,
		       const struct saved_count *after, const struct judging *judging)
{
	const struct saved_count *either = before ?: after;
	struct count_change change = { .name = either->name, .unit = either->unit };

	if (before)
		change.before = summarize(before->runs.items, before->runs.count);
	if (after)
		change.after = summarize(after->runs.items, after->runs.count);
	if (!change.before.count && !change.after.count)
		return;
	if (!before || !change.before.count) {
		change.verdict = VERDICT_NOT_BEFORE;
	} else if (!after || !change.after.count) {
		change.verdict = VERDICT_NOT_AFTER;
	} else if (strcmp(before->unit, after->unit) != 0) {
		change.verdict = VERDICT_OTHER_UNIT;
	} else {
		change.other_contexts = g_strcmp0(before->contexts, after->contexts) != 0;
		if (!compare_pairs(&change, before, after, judging))
			compare_apart(&change, before, after, judging);
		change.verdict = judge(&change);
	}
	vec_push(changes, change);
}

count_change_list saved_counts_compare(const struct saved_counts *before,
				       const struct saved_counts *after, double drift)
{
	count_change_list changes = { 0 };
	bool has_elapsed = before->elapsed.runs.count && after->elapsed.runs.count;
	size_t compared = has_elapsed;

	for (guint i = 0; i < before->counts->len; i++)
		compared += ((struct saved_count *)before->counts->pdata[i])->runs.count > 0;
	const struct judging judging = { turns_of(before->starts.items, before->starts.count,
						  after->starts.items, after->starts.count),
					 before->starts.count, drift,
					 FALSE_ALARM_RISK / (double)MAX(compared, 1) };

	for (guint i = 0; i < before->counts->len; i++) {
		const struct saved_count *count = before->counts->pdata[i];

		add_change(&changes, count, g_hash_table_lookup(after->by_name, count->name),
			   &judging);
	}
	for (guint i = 0; i < after->counts->len; i++) {
		const struct saved_count *count = after->counts->pdata[i];

		if (!g_hash_table_contains(before->by_name, count->name))
			add_change(&changes, NULL, count, &judging);
	}
	if (has_elapsed)
		add_change(&changes, &before->elapsed, &after->elapsed, &judging);
	return changes;
}

bool change_exceeds(const struct count_change *change, double percent)
{
	return (change->verdict == VERDICT_UP || change->verdict == VERDICT_ONE_RUN) &&
	       change->percent > percent;
}
