#include "count/trial.h"

#include <math.h>

#include "count/changes.h"

#define KEPT_PARTS PART_BIT(PART_TASK)

enum {
	// A change is known once it is this many times its margin.
	SETTLING_FACTOR = 4,
	FEWEST_FOR_SPREAD = 6,
};

struct trial *trial_create(const struct plan *plan, const struct metric_set *metrics, bool together,
			   double limit)
{
	struct trial *trial = g_new(struct trial, 1);

	*trial = (struct trial){
		plan, together, limit, .metrics = metrics, .is_one_thread = true, .cpu = -1
	};
	vec_reserve(&trial->rows, plan->counter_count + metrics->metrics.count + 1);
	vec_extend_to(&trial->rows, plan->counter_count);
	for (size_t i = 0; i < plan->event_count; i++) {
		const struct plan_counter *counter = &plan->counters[plan->events[i].counter];
		bool is_clock = event_is_clock(&plan->events[i]);

		trial->rows.items[plan->events[i].counter] =
			(struct trial_row){ counter->name, is_clock ? "msec" : counter->unit,
					    is_clock };
	}
	vec_for_each(metric, &metrics->metrics)
		vec_push(&trial->rows,
			 (struct trial_row){ metric->name, metric->unit, .is_metric = true });
	vec_push(&trial->rows, (struct trial_row){ "elapsed", "msec", .is_elapsed = true });
	return trial;
}

void trial_destroy(struct trial *trial)
{
	for (enum side side = 0; side < SIDES; side++) {
		vec_for_each(row, &trial->rows) {
			vec_free(&row->sides[side].kept);
			vec_free(&row->sides[side].raw);
			vec_free(&row->sides[side].doubts);
		}
		vec_free(&trial->times[side]);
	}
	vec_free(&trial->rows);
	g_free(trial->why_interrupts_stay);
	g_free(trial);
}

static double milliseconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / NSEC_PER_MSEC;
}

static void add_value(struct trial_series *series, double kept, double raw, double doubt)
{
	vec_push(&series->kept, kept);
	vec_push(&series->raw, raw);
	vec_push(&series->doubts, doubt);
}

static struct metric_input metric_of(const struct trial *trial, const struct chosen_metric *metric,
				     const struct pair *pair, enum side side, bool is_raw)
{
	g_autofree struct metric_input *inputs =
		g_new(struct metric_input, trial->plan->counter_count);

	for (size_t i = 0; i < trial->plan->counter_count; i++) {
		const struct count *count = run_count(pair->counts, side, i);

		inputs[i] = (struct metric_input){ !count->running ? NAN :
						   is_raw	   ? count->raw :
								     count_kept(count, KEPT_PARTS),
						   100 * (double)count->running /
							   (double)MAX(count->enabled, 1),
						   true };
	}
	return metric_evaluate(trial->metrics, metric, trial->plan, inputs,
			       (double)pair->times[side].elapsed / NSEC_PER_SEC);
}

static void add_metrics(struct trial *trial, const struct pair *pair)
{
	struct trial_row *row = trial->rows.items + trial->plan->counter_count;

	vec_for_each(metric, &trial->metrics->metrics) {
		const struct metric_input kept[SIDES] = {
			metric_of(trial, metric, pair, BEFORE, false),
			metric_of(trial, metric, pair, AFTER, false)
		};

		// A change is a ratio, which a negative value has not.
		for (enum side side = 0;
		     side < SIDES && kept[BEFORE].value >= 0 && kept[AFTER].value >= 0; side++) {
			double raw = metric_of(trial, metric, pair, side, true).value;

			row->is_multiplexed |= kept[side].running_percent < 100;
			row->is_split |= raw != kept[side].value;
			add_value(&row->sides[side], kept[side].value,
				  isnan(raw) ? kept[side].value : raw, 0);
		}
		row++;
	}
}

void trial_add(struct trial *trial, const struct pair *pair)
{
	add_metrics(trial, pair);
	for (enum side side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < trial->plan->counter_count; i++) {
			struct trial_row *row = &trial->rows.items[i];
			const struct count *count = run_count(pair->counts, side, i);

			if (!count->running || !run_count(pair->counts, !side, i)->running)
				continue;
			row->is_split |= count->split;
			row->is_multiplexed |= count->running < count->enabled;
			add_value(&row->sides[side], count_kept(count, KEPT_PARTS), count->raw,
				  count_doubt(count, KEPT_PARTS));
		}
		add_value(&vec_last(&trial->rows)->sides[side], 0,
			  milliseconds(pair->times[side].elapsed), 0);
		vec_push(&trial->times[side], pair->times[side]);
		trial->is_one_thread &= pair->times[side].is_one_thread;
	}
	trial->pairs++;
}

static const struct trial_row *clock_of(const struct trial *trial)
{
	vec_for_each(row, &trial->rows) {
		if (row->is_clock && row->sides[BEFORE].raw.count == trial->pairs)
			return row;
	}
	return NULL;
}

// One run's time, in milliseconds, by what it went to.
static void divide_time(const struct trial *trial, enum side side, size_t pair,
			double parts[SPREAD_CAUSES])
{
	const struct trial_row *clock = clock_of(trial);
	const struct command_times *times = &trial->times[side].items[pair];
	double on_cpu = clock ? clock->sides[side].raw.items[pair] : milliseconds(times->on_cpu);
	double off_cpu = fmax(milliseconds(times->elapsed) - on_cpu, 0);

	parts[SPREAD_CPU_SPEED] = clock ? clock->sides[side].kept.items[pair] : on_cpu;
	parts[SPREAD_INTERRUPTS] = on_cpu - parts[SPREAD_CPU_SPEED];
	parts[SPREAD_QUEUE] = fmin(milliseconds(times->queued), off_cpu);
	parts[SPREAD_WAITING] = off_cpu - parts[SPREAD_QUEUE];
}

static void correct_elapsed(struct trial *trial)
{
	struct trial_row *row = vec_last(&trial->rows);
	const struct trial_row *clock = clock_of(trial);

	row->is_split = trial->is_one_thread && !trial->together;
	for (enum side side = 0; side < SIDES; side++) {
		struct trial_series *series = &row->sides[side];

		for (size_t i = 0; i < trial->pairs; i++) {
			double parts[SPREAD_CAUSES];

			divide_time(trial, side, i, parts);
			series->kept.items[i] =
				row->is_split ? parts[SPREAD_CPU_SPEED] + parts[SPREAD_WAITING] :
						series->raw.items[i];
			series->doubts.items[i] =
				row->is_split && clock ? clock->sides[side].doubts.items[i] : 0;
		}
	}
}

static void judge_row(struct trial_row *row, double risk)
{
	const struct trial_series *before = &row->sides[BEFORE], *after = &row->sides[AFTER];
	const struct paired_runs runs = {
		before->kept.items,
		after->kept.items,
		before->kept.count,
		before->doubts.items,
		after->doubts.items,
		!*row->unit && !row->is_metric,
		count_is_time(row->name, row->unit) * LEAST_TIME_MARGIN,
	};

	for (enum side side = 0; side < SIDES; side++) {
		row->medians[side] = quantile(row->sides[side].kept.items, runs.count, 0.5);
		row->raw_medians[side] = quantile(row->sides[side].raw.items, runs.count, 0.5);
	}
	if (runs.count)
		row->change = paired_change_of(&runs, risk);
	row->change.significant &= row->is_judged;
}

void trial_judge(struct trial *trial, double part_of_risk)
{
	size_t judged = 0;

	correct_elapsed(trial);
	vec_for_each(row, &trial->rows) {
		row->is_judged =
			row->sides[BEFORE].kept.count && !(row->is_elapsed && trial->together);
		judged += row->is_judged;
	}
	vec_for_each(row, &trial->rows)
		judge_row(row, FALSE_ALARM_RISK * part_of_risk / (double)MAX(judged, 1));
}

bool trial_row_is_settled(const struct trial *trial, const struct trial_row *row)
{
	const struct paired_change *change = &row->change;

	if (!change->has_margin)
		return false;
	if (change->margin <= SETTLING_MARGIN || (isinf(change->percent) && change->significant))
		return true;
	if (trial->limit >= 0)
		return fabs(change->percent - trial->limit) > change->margin;
	return fabs(change->percent) >= SETTLING_FACTOR * change->margin;
}

bool trial_is_settled(const struct trial *trial)
{
	vec_for_each(row, &trial->rows) {
		if (row->is_judged && !trial_row_is_settled(trial, row))
			return false;
	}
	return true;
}

// Each cause's covariance with the sum of all is its share, and the shares add up.
const struct trial_row *trial_spread(const struct trial *trial, double percents[SPREAD_CAUSES])
{
	const struct trial_row *row =
		vec_last(&trial->rows)->is_split ? vec_last(&trial->rows) : clock_of(trial);
	double sums[SPREAD_CAUSES] = { 0 }, products[SPREAD_CAUSES] = { 0 }, sum = 0, whole = 0;

	if (!row || trial->pairs < FEWEST_FOR_SPREAD)
		return NULL;
	for (size_t i = 0; i < trial->pairs; i++) {
		double before[SPREAD_CAUSES], after[SPREAD_CAUSES];
		double difference =
			row->sides[AFTER].raw.items[i] - row->sides[BEFORE].raw.items[i];

		divide_time(trial, BEFORE, i, before);
		divide_time(trial, AFTER, i, after);
		sum += difference;
		for (int cause = 0; cause < SPREAD_CAUSES; cause++) {
			if (!row->is_elapsed && (cause == SPREAD_QUEUE || cause == SPREAD_WAITING))
				continue;
			sums[cause] += after[cause] - before[cause];
			products[cause] += (after[cause] - before[cause]) * difference;
		}
	}
	for (int cause = 0; cause < SPREAD_CAUSES; cause++)
		whole += percents[cause] =
			fmax(products[cause] - sums[cause] * sum / (double)trial->pairs, 0);
	for (int cause = 0; cause < SPREAD_CAUSES; cause++)
		percents[cause] = percent_of_base(percents[cause], whole);
	return whole > 0 ? row : NULL;
}
