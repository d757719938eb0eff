// One object a line, with perf's members first.
#include <math.h>

#include "present/counts/counts.h"
#include "present/counts/format.h"

static void set_text(json_t *object, const char *name, const char *text)
{
	json_object_set_new(object, name, json_string(text));
}

static json_t *numbers(const double *values, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_number_or_null(values[i]));
	return array;
}

static void add_place(json_t *object, const struct count_table *table, const struct place *place)
{
	enum aggregation aggregation = table->layout->aggregation;

	if (aggregation != AGGREGATE_ALL)
		set_text(object, aggregation_name(aggregation), place->label);
	if (aggregation_has_cpu_count(aggregation))
		json_object_set_new(object, "aggregate-number", json_integer(place->cpu_count));
}

static void add_perf_members(json_t *object, const struct count_table *table,
			     const struct count_row *row)
{
	add_place(object, table, row->place);
	set_text(object, "counter-value", row_figure(row, 6, false).text);
	set_text(object, "unit", row->unit);
	set_text(object, "event", row->name);
	if (row->cgroup)
		set_text(object, "cgroup", row->cgroup);
	if (table->run_count > 1)
		set_number(object, "variance", relative_error_percent(&row->summary));
	json_object_set_new(object, "event-runtime", json_integer((json_int_t)row->mean.running));
	set_number(object, "pcnt-running", row_running_percent(row));
	set_number(object, "metric-value", row->metric.value);
	set_text(object, "metric-unit", row->metric.unit ?: "");
}

static void add_statistics(json_t *object, const struct count_table *table,
			   const struct count_row *row)
{
	json_t *outliers = json_array();

	for (size_t i = 0; i < table->run_count; i++)
		if (is_outlier(&row->summary, row->values[i]))
			json_array_append_new(outliers, json_integer((json_int_t)i));
	set_number(object, "median", row->summary.median);
	set_number(object, "deviation", row->summary.deviation);
	set_number(object, "margin", row->summary.margin);
	json_object_set_new(object, "outliers", outliers);
}

static json_t *interrupt_list(const struct count_table *table, size_t counter)
{
	const interrupt_tally_list *tallies = &table->total->interrupts;
	json_t *list = json_array();

	for (guint i = 0; i < tallies->count; i++) {
		const struct interrupt_tally *tally = &tallies->items[i];
		double runs = (double)table->run_count;

		if (!isnan(tally->costs[counter]))
			json_array_append_new(list, json_pack("{ss ss sf sf}", "irq", tally->name,
							      "context", part_name(tally->part),
							      "count", tally->count / runs, "cost",
							      tally->costs[counter] / runs));
	}
	return list;
}

static void add_parts(json_t *object, const struct count_table *table, const struct count_row *row)
{
	g_autofree char *contexts = kept_contexts(table->kept_parts);

	set_text(object, "contexts", contexts);
	json_object_set_new(object, "raw-runs", numbers(row->raw_values, table->run_count));
	for (int part = 0; part < PARTS; part++)
		set_number(object, part_name(part), row->mean.parts[part]);
	set_number(object, "entry-margin", row->mean.entry_margin);
	set_number(object, "interrupts", row->mean.interrupts);
	set_number(object, "interrupts-without-estimate", row->mean.unestimated);
	set_number(object, "unseen-slices", row->mean.unseen_slices);
	// The list covers all cells together.
	if (table->layout->cell_count == 1)
		json_object_set_new(object, "by-interrupt", interrupt_list(table, row->counter));
}

// On the first line, as a line of their own would be taken for an event.
static void add_times(json_t *object, const struct count_table *table)
{
	json_object_set_new(object, "elapsed-runs", numbers(table->seconds, table->run_count));
	json_object_set_new(object, "started-runs", numbers(table->starts, table->run_count));
}

static void print_metric(const struct count_table *table, const struct counts_style *style,
			 const struct metric_row *row, FILE *out)
{
	json_auto_t *object = json_object();
	g_autofree char *title = metric_title(row->metric);

	if (style->is_interval)
		set_number(object, "interval", style->time);
	add_place(object, table, row->place);
	if (row->cgroup)
		set_text(object, "cgroup", row->cgroup);
	set_number(object, "metric-value", row->summary.count ? row->summary.mean : NAN);
	set_text(object, "metric-unit", title);
	set_text(object, "metric", row->metric->name);
	set_number(object, "pcnt-running", row->running_percent);
	if (row->summary.count > 1)
		set_number(object, "margin", row->summary.margin);
	print_json_line(object, out);
}

void counts_print_json(const struct count_table *table, const struct counts_style *style, FILE *out)
{
	vec_for_each(row, &table->rows) {
		if (style->metric_only && (table->metrics.count || !row->metric.unit))
			continue;
		json_auto_t *object = json_object();

		if (style->is_interval)
			set_number(object, "interval", style->time);
		add_perf_members(object, table, row);
		if (row->occurrence > 1)
			json_object_set_new(object, "occurrence", json_integer(row->occurrence));
		json_object_set_new(
			object, "runs",
			numbers(row->values, row->summary.count ? table->run_count : 0));
		if (row->summary.count > 1)
			add_statistics(object, table, row);
		if (table->kept_parts)
			json_object_set_new(object, "filtered", json_boolean(row->mean.split));
		if (row->mean.split)
			add_parts(object, table, row);
		if (row == table->rows.items && !style->is_interval)
			add_times(object, table);
		print_json_line(object, out);
	}
	vec_for_each(row, &table->metrics)
		print_metric(table, style, row, out);
}
