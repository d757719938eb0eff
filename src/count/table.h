// Runs, reduced to the figures that are shown.
#pragma once

#include "base/vec.h"
#include "count/run.h"
#include "events/metric/metric_set.h"
#include "query/statistics/statistics.h"

enum row_state {
	ROW_COUNTED,
	ROW_NOT_COUNTED,
	ROW_NOT_SUPPORTED
};

struct metric {
	double value;
	const char *unit; // NULL where there is no derived figure.
	bool is_percentage;
};

struct count_row {
	const struct place *place;
	const char *cgroup; // Or NULL.
	size_t cell, counter;
	const struct plan_event *event; // The counter's first.
	const char *name, *unit;
	unsigned int occurrence; // 2 for the second counter of the same name, and so on.
	enum row_state state;
	// One for each run, NAN where that run did not count. `values` hold only the kept parts.
	double *values, *raw_values;
	struct summary summary; // Of the values.
	struct count mean;	// Over the runs that counted; `enabled` and `running` over all.
	struct metric metric;
};

// A metric that was asked for, in one cell.
struct metric_row {
	const struct chosen_metric *metric;
	const struct place *place;
	const char *cgroup;
	size_t cell;
	struct summary summary; // Over the runs that gave a value.
	double running_percent; // The least of its events. Below 100, the value is an estimate.
};

struct count_table {
	const struct plan *plan;
	const struct layout *layout;
	unsigned int kept_parts; // Zero if nothing is split.
	size_t run_count;
	double *seconds; // How long each run took.
	double *starts;	 // When each began, in seconds since 1970.
	struct summary elapsed;
	struct run *total; // The sum of all runs, with the costliest interrupts first.
	VEC(struct count_row) rows;
	VEC(struct metric_row) metrics;
};

struct count_table_options {
	unsigned int kept_parts;
	// As perf's -G: counter n is shown only in the cgroup of this number. May be NULL.
	const int *cgroup_of_counter;
	bool hide_zeros;
	const struct metric_set *metrics; // Or NULL.
};

// The plan and the layout must outlive the table.
struct count_table *count_table_create(const struct plan *plan, const struct layout *layout,
				       const struct count_table_options *options,
				       struct run *const *runs, size_t run_count);
void count_table_destroy(struct count_table *table);

DEFINE_CLEANUP(struct count_table, count_table_destroy)

// The share of the time for which the counter was on the PMU, in percent.
double row_running_percent(const struct count_row *row);
// perf's measure of spread: the standard error as a percentage of the mean.
double relative_error_percent(const struct summary *summary);
