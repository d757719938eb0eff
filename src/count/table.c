#include "count/table.h"

#include <math.h>

#include "count/metrics.h"

static void divide(struct count *count, double runs)
{
	count->raw /= runs;
	for (int part = 0; part < PARTS; part++)
		count->parts[part] /= runs;
	count->entry_margin /= runs;
	count->interrupts /= runs;
	count->unestimated /= runs;
	count->unseen_slices /= runs;
}

static void fill_row(const struct count_table *table, struct run *const *runs, size_t cell,
		     struct count_row *row)
{
	g_autofree double *counted = g_new(double, table->run_count);
	size_t count = 0;

	row->values = g_new(double, table->run_count);
	row->raw_values = g_new(double, table->run_count);
	for (size_t i = 0; i < table->run_count; i++) {
		const struct count *one = run_count(runs[i], cell, row->counter);

		row->values[i] = row->raw_values[i] = NAN;
		// Some kernels count for the root cgroup, but keep no times for it.
		if (!one->running && one->raw == 0)
			continue;
		row->raw_values[i] = one->raw;
		row->values[i] = counted[count++] = count_kept(one, table->kept_parts);
		count_add(&row->mean, one);
	}
	row->summary = summarize(counted, count);
	if (count)
		divide(&row->mean, (double)count);
	else
		row->state = row->event->unsupported ? ROW_NOT_SUPPORTED : ROW_NOT_COUNTED;
	row->summary.margin =
		hypot(row->summary.margin, count_doubt(&row->mean, table->kept_parts));
	row->mean.enabled = run_count(table->total, cell, row->counter)->enabled / table->run_count;
	row->mean.running = run_count(table->total, cell, row->counter)->running / table->run_count;
}

// What is the same for a counter in every cell.
static struct count_row *describe_counters(const struct plan *plan)
{
	struct count_row *rows = g_new0(struct count_row, plan->counter_count);
	g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = plan->event_count; i-- > 0;)
		rows[plan->events[i].counter].event = &plan->events[i];
	for (size_t i = 0; i < plan->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[i];
		const struct count_row *namesake = g_hash_table_lookup(latest, counter->name);

		g_assert(rows[i].event);
		rows[i].counter = i;
		rows[i].name = counter->name;
		rows[i].unit = event_is_clock(rows[i].event) ? "msec" : counter->unit;
		rows[i].occurrence = namesake ? namesake->occurrence + 1 : 1;
		g_hash_table_insert(latest, counter->name, &rows[i]);
	}
	return rows;
}

static void add_row(struct count_table *table, const struct count_table_options *options,
		    struct run *const *runs, size_t cell, struct count_row row)
{
	const struct layout *layout = table->layout;
	size_t cgroup = cell / layout->places.count;
	const struct count *total = run_count(table->total, cell, row.counter);

	if ((!total->present && !row.event->unsupported) ||
	    (options->hide_zeros && total->raw == 0))
		return;
	if (options->cgroup_of_counter && (size_t)options->cgroup_of_counter[row.counter] != cgroup)
		return;
	row.cell = cell;
	row.place = &layout->places.items[cell % layout->places.count];
	row.cgroup = layout->cgroups ? layout->cgroups[cgroup] : NULL;
	fill_row(table, runs, cell, &row);
	vec_push(&table->rows, row);
}

static int by_counter(const void *left, const void *right)
{
	const struct count_row *a = left, *b = right;

	return COMPARE(a->counter, b->counter) ?: COMPARE(a->cell, b->cell);
}

static void add_rows(struct count_table *table, const struct count_table_options *options,
		     struct run *const *runs)
{
	g_autofree struct count_row *counters = describe_counters(table->plan);
	enum aggregation aggregation = table->layout->aggregation;

	for (size_t cell = 0; cell < table->layout->cell_count; cell++) {
		size_t first = table->rows.count;

		for (size_t counter = 0; counter < table->plan->counter_count; counter++)
			add_row(table, options, runs, cell, counters[counter]);
		size_t count = table->rows.count - first;

		if (count)
			derive_metrics(table->plan, &table->rows.items[first], count,
				       table->elapsed.mean);
		if (count && options->metrics)
			add_metric_rows(table, options->metrics, &table->rows.items[first], count);
	}
	// As in perf, CPUs and threads are listed event by event.
	if (aggregation == AGGREGATE_CPU || aggregation == AGGREGATE_THREAD ||
	    options->cgroup_of_counter)
		vec_sort(&table->rows, by_counter);
}

static double weight(const struct interrupt_tally *tally, size_t counter_count)
{
	for (size_t counter = 0; counter < counter_count; counter++)
		if (!isnan(tally->costs[counter]))
			return tally->costs[counter];
	return tally->count;
}

static int costliest_first(const void *left, const void *right, void *counter_count)
{
	double a = weight(left, *(size_t *)counter_count),
	       b = weight(right, *(size_t *)counter_count);

	return COMPARE(b, a);
}

struct count_table *count_table_create(const struct plan *plan, const struct layout *layout,
				       const struct count_table_options *options,
				       struct run *const *runs, size_t run_count)
{
	struct count_table *table = g_new(struct count_table, 1);

	*table = (struct count_table){
		.plan = plan,
		.layout = layout,
		.kept_parts = options->kept_parts,
		.run_count = run_count,
		.seconds = g_new(double, run_count),
		.starts = g_new(double, run_count),
		.total = run_create(layout->cell_count, plan->counter_count),
	};
	for (size_t i = 0; i < run_count; i++) {
		table->seconds[i] = (double)runs[i]->elapsed / 1e9;
		table->starts[i] = (double)runs[i]->started / 1e9;
		run_add(table->total, runs[i], plan);
	}
	table->elapsed = summarize(table->seconds, run_count);
	g_qsort_with_data(table->total->interrupts.items, (int)table->total->interrupts.count,
			  sizeof(struct interrupt_tally), costliest_first,
			  &table->total->counter_count);
	add_rows(table, options, runs);
	return table;
}

void count_table_destroy(struct count_table *table)
{
	if (!table)
		return;
	g_free(table->seconds);
	g_free(table->starts);
	run_destroy(table->total);
	vec_for_each(row, &table->rows) {
		g_free(row->values);
		g_free(row->raw_values);
	}
	vec_free(&table->rows);
	vec_free(&table->metrics);
	g_free(table);
}

double row_running_percent(const struct count_row *row)
{
	if (row->mean.running >= row->mean.enabled)
		return 100;
	return 100.0 * (double)row->mean.running / (double)row->mean.enabled;
}

double relative_error_percent(const struct summary *summary)
{
	if (summary->mean == 0)
		return 0;
	return 100 * summary->deviation / sqrt((double)summary->count) / summary->mean;
}
