// perf's table. A split count has its parts beneath it.
#include <math.h>
#include <string.h>

#include "present/counts/counts.h"
#include "present/counts/details.h"
#include "present/counts/format.h"

enum {
	VALUE_WIDTH = 18,
	UNIT_WIDTH = 4,
	NAME_WIDTH = 25,
	METRIC_WIDTH = 35
};

struct page {
	const struct count_table *table;
	const struct counts_style *style;
	FILE *out;
	int place_width, unit_width, name_width;
};

static void print_line(const struct page *page, GString *line)
{
	fprintf(page->out, "%s\n", g_strchomp(line->str));
	g_string_free(line, true);
}

// The interval's time and the row's place, or as many spaces.
static GString *start_line(const struct page *page, const struct place *place, bool blank)
{
	enum aggregation aggregation = page->table->layout->aggregation;
	GString *line = g_string_new(NULL);

	if (page->style->is_interval)
		g_string_append_printf(line, "%16.9f ", page->style->time);
	if (aggregation != AGGREGATE_ALL)
		g_string_append_printf(line, "%s%-*s ", place_prefix(aggregation),
				       page->place_width, place->label);
	if (aggregation_has_cpu_count(aggregation))
		g_string_append_printf(line, "%4d ", place->cpu_count);
	if (blank)
		memset(line->str, ' ', line->len);
	return line;
}

static void append_metric(GString *line, const struct metric *metric)
{
	gsize start = line->len;

	if (metric->unit)
		g_string_append_printf(line,
				       metric->is_percentage ? " # %7.2f%% %s" : " # %8.3f %s",
				       metric->value, metric->unit);
	while (line->len < start + METRIC_WIDTH)
		g_string_append_c(line, ' ');
}

static GString *part_line(const struct page *page, const struct count_row *row, double value,
			  const char *name)
{
	GString *line = start_line(page, row->place, true);

	g_string_append_printf(line, "%*s %*s   %s", VALUE_WIDTH,
			       figure_of(value, row_decimals(row), page->style->group_digits).text,
			       page->unit_width, "", name);
	return line;
}

// Two ways to take a mean round differently.
static bool nearly_equal(double a, double b)
{
	return fabs(a - b) <= 1e-12 * fmax(a, b);
}

static void print_parts(const struct page *page, const struct count_row *row)
{
	const struct count *mean = &row->mean;

	print_line(page, part_line(page, row, mean->raw, "raw"));
	for (int part = 0; part < PARTS; part++) {
		bool kept = page->table->kept_parts & PART_BIT(part);
		GString *line;

		// What remains is on the row itself, and the rare parts show once they occur.
		if (mean->parts[part] == 0 && part != PART_HARDIRQ && part != PART_SOFTIRQ)
			continue;
		if (kept && nearly_equal(mean->parts[part], row->summary.mean))
			continue;
		line = part_line(page, row, mean->parts[part], kept ? "of it " : "less ");
		if (part == PART_ENTRY)
			g_string_append_printf(line, "interrupt entry and exit (estimate, +- %s)",
					       figure_of(mean->entry_margin, row_decimals(row),
							 page->style->group_digits)
						       .text);
		else
			g_string_append(line, part_name(part));
		print_line(page, line);
	}
}

static void print_row(const struct page *page, const struct count_row *row)
{
	const struct count_table *table = page->table;
	g_autofree char *name = g_strjoin(" ", row->name, row->cgroup, NULL);
	GString *line = start_line(page, row->place, false);
	bool counted = row->state == ROW_COUNTED;

	if (!page->style->metric_only)
		g_string_append_printf(
			line, "%*s %-*s ", VALUE_WIDTH,
			row_figure(row, row_decimals(row), page->style->group_digits).text,
			page->unit_width, row->unit);
	g_string_append_printf(line, "%-*s", page->name_width, name);
	append_metric(line, &row->metric);
	if (row->summary.count > 1 && row->summary.mean > 0)
		g_string_append_printf(line, " ( +- %5.2f%% )",
				       relative_error_percent(&row->summary));
	if (row->mean.running < row->mean.enabled)
		g_string_append_printf(line, " (%.2f%%)", row_running_percent(row));
	if (counted && table->kept_parts && !row->mean.split)
		g_string_append(line, " (raw: cannot be split)");
	print_line(page, line);
	if (row->mean.split && !page->style->metric_only &&
	    (!nearly_equal(row->mean.raw, row->summary.mean) || row->mean.interrupts > 0))
		print_parts(page, row);
}

static void print_metric(const struct page *page, const struct metric_row *row)
{
	const struct chosen_metric *metric = row->metric;
	g_autofree char *name = g_strjoin(" ", metric->name, row->cgroup, NULL);
	GString *line = start_line(page, row->place, false);

	g_string_append_printf(
		line, "%*s %-*s %-*s", VALUE_WIDTH,
		row->summary.count ?
			figure_of(row->summary.mean, *metric->unit == '%' ? 1 : 3, false).text :
			"<not counted>",
		page->unit_width, metric->unit, NAME_WIDTH, name);
	if (*metric->about)
		g_string_append_printf(line, " # %s", metric->about);
	if (row->summary.count > 1)
		g_string_append_printf(line, " ( +- %5.2f%% )",
				       fabs(relative_error_percent(&row->summary)));
	if (row->summary.count && row->running_percent < 100)
		g_string_append_printf(line, " (estimate: counted %.0f%% of the time)",
				       floor(row->running_percent));
	if (row->summary.count && *metric->unit == '%' && row->summary.mean <= -1)
		g_string_append(line, " (below zero: its counts disagree)");
	print_line(page, line);
}

static void print_runs(const struct count_table *table, FILE *out)
{
	fprintf(out, "          # Table of individual measurements:\n");
	for (size_t i = 0; i < table->run_count; i++)
		fprintf(out, "%18.6f (%+.6f)%s\n", table->seconds[i],
			table->seconds[i] - table->elapsed.mean,
			is_outlier(&table->elapsed, table->seconds[i]) ? " outlier" : "");
	fprintf(out, "\n          # Final result:\n");
}

static void print_times(const struct count_table *table, const struct counts_style *style,
			FILE *out)
{
	const struct summary *elapsed = &table->elapsed;

	if (table->run_count > 1) {
		if (style->list_runs)
			print_runs(table, out);
		fprintf(out, "%18.6f +- %.6f seconds time elapsed  ( +- %5.2f%% )\n\n",
			elapsed->mean, elapsed->deviation / sqrt((double)elapsed->count),
			relative_error_percent(elapsed));
		return;
	}
	fprintf(out, "%18.9f seconds time elapsed\n\n", elapsed->mean);
	if (table->total->has_cpu_times && table->plan->scope == SCOPE_WORKLOAD)
		fprintf(out, "%18.9f seconds user\n%18.9f seconds sys\n\n",
			(double)table->total->user / 1e9, (double)table->total->system / 1e9);
}

static void print_title(const struct count_table *table, const struct counts_style *style,
			FILE *out)
{
	g_autofree char *contexts = kept_contexts(table->kept_parts);

	fprintf(out, "\n Performance counter stats for %s", style->title);
	if (table->run_count > 1)
		fprintf(out, " (%zu runs)", table->run_count);
	if (table->kept_parts == (PART_BIT(PART_TASK) | PART_BIT(PART_IDLE)))
		fprintf(out, ", without interrupts");
	else if (table->kept_parts)
		fprintf(out, ", in %s only", contexts);
	fprintf(out, ":\n\n");
}

static void print_column_names(const struct page *page)
{
	enum aggregation aggregation = page->table->layout->aggregation;
	const char *place = aggregation_name(aggregation);

	fprintf(page->out, "#%15s ", "time");
	if (place)
		fprintf(page->out, "%-*s ",
			page->place_width + (int)strlen(place_prefix(aggregation)), place);
	fprintf(page->out, "%s%*s %-*s events\n",
		aggregation_has_cpu_count(aggregation) ? "cpus " : "", VALUE_WIDTH, "counts",
		page->unit_width, "unit");
}

void counts_print_text(const struct count_table *table, const struct counts_style *style, FILE *out)
{
	struct page page = { table, style, out, .unit_width = UNIT_WIDTH,
			     .name_width = NAME_WIDTH };

	vec_for_each(row, &table->rows) {
		size_t name = strlen(row->name) + (row->cgroup ? 1 + strlen(row->cgroup) : 0);

		page.place_width = MAX(page.place_width, (int)strlen(row->place->label ?: ""));
		page.unit_width = MAX(page.unit_width, (int)strlen(row->unit));
		page.name_width = MAX(page.name_width, (int)name);
	}
	if (!style->is_interval)
		print_title(table, style, out);
	else if (style->with_header)
		print_column_names(&page);
	vec_for_each(row, &table->rows)
		if (!style->metric_only || (row->metric.unit && !table->metrics.count))
			print_row(&page, row);
	if (table->metrics.count && !style->is_interval && !style->metric_only)
		fputc('\n', out);
	vec_for_each(row, &table->metrics)
		print_metric(&page, row);
	if (style->is_interval) {
		print_missing_estimates(table, out);
		return;
	}
	if (table->rows.count)
		fputc('\n', out);
	print_times(table, style, out);
	print_spread(table, style->group_digits, out);
	print_interrupts(table, style->group_digits, out);
	print_missing_estimates(table, out);
	print_multiplexing_note(table, out);
}
