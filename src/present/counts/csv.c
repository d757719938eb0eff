// perf's columns, followed for a split count by the raw count, its parts and the interrupts.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "present/counts/counts.h"
#include "present/counts/format.h"

// Quoted as in RFC 4180 where it would otherwise split the row.
static void print_field(const char *name, const char *separator, FILE *out)
{
	if (strstr(name, separator) || strchr(name, '"')) {
		g_autoptr(GString) quoted = g_string_new(name);

		g_string_replace(quoted, "\"", "\"\"", 0);
		fprintf(out, "\"%s\"", quoted->str);
	} else {
		fputs(name, out);
	}
}

static void print_name(const char *name, const char *separator, FILE *out)
{
	print_field(name, separator, out);
	fputs(separator, out);
}

// The interval's time and the place.
static void start_row(const struct count_table *table, const struct counts_style *style,
		      const struct place *place, FILE *out)
{
	enum aggregation aggregation = table->layout->aggregation;
	const char *separator = style->separator;

	if (style->is_interval)
		fprintf(out, "%16.9f%s", style->time, separator);
	else if (style->is_summary)
		fprintf(out, "%16s%s", "summary", separator);
	if (aggregation == AGGREGATE_ALL)
		return;
	fputs(place_prefix(aggregation), out);
	print_name(place->label, separator, out);
	if (aggregation_has_cpu_count(aggregation))
		fprintf(out, "%d%s", place->cpu_count, separator);
}

static void print_parts(const struct count_row *row, const char *separator, FILE *out)
{
	const struct count *mean = &row->mean;
	const double columns[] = { mean->raw,
				   mean->parts[PART_HARDIRQ],
				   mean->parts[PART_SOFTIRQ],
				   mean->parts[PART_TASKLET],
				   mean->parts[PART_NMI],
				   mean->parts[PART_ENTRY],
				   mean->interrupts,
				   mean->unestimated,
				   mean->unseen_slices };

	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
		fprintf(out, "%s%s", separator,
			mean->split ? figure_of(columns[i], row_decimals(row), false).text : "");
}

// As perf writes a further metric: with the columns of a count empty.
static void print_metric(const struct count_table *table, const struct counts_style *style,
			 const struct metric_row *row, FILE *out)
{
	const char *separator = style->separator;
	g_autofree char *title = metric_title(row->metric);

	start_row(table, style, row->place, out);
	for (int i = 0; i < 3; i++)
		fputs(separator, out);
	if (row->cgroup)
		print_name(row->cgroup, separator, out);
	if (table->run_count > 1)
		fprintf(out, "%.2f%%%s", fabs(relative_error_percent(&row->summary)), separator);
	fprintf(out, "%s%.2f%s%s%s", separator, row->running_percent, separator,
		row->summary.count ? figure_of(row->summary.mean, 3, false).text : "", separator);
	print_field(title, separator, out);
	fputc('\n', out);
}

// perf's --metric-only: a line of titles, and then one of values for each place.
static void print_only_metrics(const struct count_table *table, const struct counts_style *style,
			       FILE *out)
{
	enum aggregation aggregation = table->layout->aggregation;
	const char *separator = style->separator;
	g_autoptr(GPtrArray) titles = metric_titles(table);

	if (!style->is_summary && (!style->is_interval || style->is_first_interval)) {
		if (style->is_interval)
			print_name("time", separator, out);
		if (aggregation != AGGREGATE_ALL)
			print_name(aggregation_name(aggregation), separator, out);
		if (aggregation_has_cpu_count(aggregation))
			print_name("cpus", separator, out);
		if (table->layout->cgroups)
			print_name("cgroup", separator, out);
		for (guint i = 0; i < titles->len; i++)
			print_name(titles->pdata[i], separator, out);
		fputc('\n', out);
	}
	g_autofree double *values = metric_values(table, titles);

	for (size_t cell = 0; cell < table->layout->cell_count; cell++) {
		start_row(table, style,
			  &table->layout->places.items[cell % table->layout->places.count], out);
		if (table->layout->cgroups)
			print_name(table->layout->cgroups[cell / table->layout->places.count],
				   separator, out);
		for (const double *value = values + cell * titles->len;
		     value < values + (cell + 1) * titles->len; value++)
			print_name(isnan(*value) ? "" : figure_of(*value, 3, false).text, separator,
				   out);
		fputc('\n', out);
	}
}

void counts_print_csv(const struct count_table *table, const struct counts_style *style, FILE *out)
{
	const char *separator = style->separator;

	if (style->metric_only) {
		print_only_metrics(table, style, out);
		return;
	}
	vec_for_each(row, &table->rows) {
		start_row(table, style, row->place, out);
		fprintf(out, "%s%s", row_figure(row, row_decimals(row), false).text, separator);
		print_name(row->unit, separator, out);
		print_name(row->name, separator, out);
		if (row->cgroup)
			print_name(row->cgroup, separator, out);
		if (table->run_count > 1)
			fprintf(out, "%.2f%%%s", relative_error_percent(&row->summary), separator);
		fprintf(out, "%" PRIu64 "%s%.2f%s", row->mean.running, separator,
			row_running_percent(row), separator);
		if (row->metric.unit)
			fprintf(out, "%.3f%s%s", row->metric.value, separator, row->metric.unit);
		else
			fputs(separator, out);
		if (table->kept_parts)
			print_parts(row, separator, out);
		fputc('\n', out);
	}
	vec_for_each(row, &table->metrics)
		print_metric(table, style, row, out);
}
