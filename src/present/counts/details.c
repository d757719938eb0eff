#include "present/counts/details.h"

#include <math.h>
#include <string.h>

#include "host/sysfs.h"
#include "present/counts/format.h"

enum {
	OUTLIERS_LISTED = 5,
	COST_WIDTH = 14
};

static void print_outliers(const struct summary *summary, const double *values, size_t count,
			   FILE *out)
{
	size_t found = 0;

	for (size_t i = 0; i < count; i++)
		if (is_outlier(summary, values[i]) && found++ < OUTLIERS_LISTED)
			fprintf(out, "%s%zu", found == 1 ? "  (outliers: run " : ", ", i + 1);
	if (found > OUTLIERS_LISTED)
		fprintf(out, " and %zu more", found - OUTLIERS_LISTED);
	fputs(found ? ")\n" : "\n", out);
}

static void print_summary(const struct summary *summary, int decimals, bool group_digits, FILE *out)
{
	fprintf(out, "%18s %18s .. %-18s", figure_of(summary->median, decimals, group_digits).text,
		figure_of(fmax(summary->mean - summary->margin, 0), decimals, group_digits).text,
		figure_of(summary->mean + summary->margin, decimals, group_digits).text);
}

void print_spread(const struct count_table *table, bool group_digits, FILE *out)
{
	if (table->run_count < 2)
		return;
	fprintf(out, "%18s %34s\n", "median", "95% interval of the mean");
	vec_for_each(row, &table->rows) {
		if (row->summary.count < 2)
			continue;
		print_summary(&row->summary, row_decimals(row), group_digits, out);
		if (row->place->label)
			fprintf(out, " %s%s", place_prefix(table->layout->aggregation),
				row->place->label);
		fprintf(out, " %s", row->name);
		if (row->cgroup)
			fprintf(out, " %s", row->cgroup);
		if (row->summary.count < table->run_count)
			fprintf(out, "  (counted in %zu runs)", row->summary.count);
		print_outliers(&row->summary, row->values, table->run_count, out);
	}
	print_summary(&table->elapsed, 6, false, out);
	fputs(" seconds elapsed", out);
	print_outliers(&table->elapsed, table->seconds, table->run_count, out);
	fputc('\n', out);
}

// One row for each counter that interrupts have a cost in.
static GPtrArray *cost_columns(const struct count_table *table)
{
	const struct interrupt_tally *first = &table->total->interrupts.items[0];
	g_autofree bool *taken = g_new0(bool, table->plan->counter_count);
	GPtrArray *columns = g_ptr_array_new();

	vec_for_each(row, &table->rows) {
		if (taken[row->counter] || isnan(first->costs[row->counter]))
			continue;
		taken[row->counter] = true;
		g_ptr_array_add(columns, row);
	}
	return columns;
}

static int column_width(const struct count_row *column)
{
	return MAX(COST_WIDTH, (int)strlen(column->name));
}

void print_interrupts(const struct count_table *table, bool group_digits, FILE *out)
{
	const interrupt_tally_list *tallies = &table->total->interrupts;
	double runs = (double)table->run_count;

	if (!tallies->count)
		return;

	g_autoptr(GPtrArray) columns = cost_columns(table);

	fprintf(out, "%18s", runs > 1 ? "interrupts a run" : "interrupts");
	for (guint i = 0; i < columns->len; i++) {
		const struct count_row *column = columns->pdata[i];

		fprintf(out, " %*s", column_width(column), column->name);
	}
	fputc('\n', out);
	for (guint i = 0; i < tallies->count; i++) {
		const struct interrupt_tally *tally = &tallies->items[i];

		fprintf(out, "%18s", figure_of(tally->count / runs, runs > 1, group_digits).text);
		for (guint j = 0; j < columns->len; j++) {
			const struct count_row *column = columns->pdata[j];
			double cost = tally->costs[column->counter] / runs;

			fprintf(out, " %*s", column_width(column),
				isnan(cost) ?
					"-" :
					figure_of(cost, row_decimals(column) ? 3 : 0, group_digits)
						.text);
		}
		if (tally->part == PART_ENTRY)
			fprintf(out, "  %s (estimate)\n", tally->name);
		else
			fprintf(out, "  %s:%s\n", part_name(tally->part), tally->name);
	}
	fputc('\n', out);
}

void print_missing_estimates(const struct count_table *table, FILE *out)
{
	int decimals = table->run_count > 1;

	vec_for_each(row, &table->rows) {
		g_autofree char *name = g_strconcat(place_prefix(table->layout->aggregation),
						    row->place->label ?: "",
						    row->place->label ? " " : "", row->name, NULL);

		if (row->mean.unestimated > 0)
			fprintf(out,
				" %s: the entry cost of %.*f of %.0f interrupts could not be "
				"determined, and stays with the task.\n",
				name, decimals, row->mean.unestimated, ceil(row->mean.interrupts));
		if (row->mean.unseen_slices > 0)
			fprintf(out,
				" %s is too low: it lacks %.*f turns on a CPU whose start the kernel "
				"did not report.\n",
				name, decimals, row->mean.unseen_slices);
	}
}

static bool watchdog_may_hold_counter(const struct count_table *table)
{
	vec_for_each(row, &table->rows) {
		if (plan_event_is_core(row->event) && row->mean.running < row->mean.enabled)
			return sysfs_read_number(0, "/proc/sys/kernel/nmi_watchdog") > 0;
	}
	return false;
}

void print_multiplexing_note(const struct count_table *table, FILE *out)
{
	if (watchdog_may_hold_counter(table))
		fputs(" The NMI watchdog holds one counter. To free it while you count:\n"
		      "   sudo sysctl kernel.nmi_watchdog=0\n\n",
		      out);
	vec_for_each(row, &table->rows) {
		if (row->mean.running < row->mean.enabled) {
			fputs(" A percentage in parentheses marks an estimate: the event had a counter for\n"
			      " only that share of the time. Fewer events give exact counts.\n\n",
			      out);
			return;
		}
	}
}
