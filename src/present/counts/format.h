// Names and numbers that the layouts share.
#pragma once

#include <jansson.h>

#include "count/table.h"

struct figure {
	char text[64];
};

struct figure figure_of(double value, int decimals, bool group_digits);
// Plain counts, nanoseconds and bytes are whole; other units have two decimals.
int row_decimals(const struct count_row *row);
// The row's mean, or why there is none.
struct figure row_figure(const struct count_row *row, int decimals, bool group_digits);

// As perf has it: "%  retiring". For g_free().
char *metric_title(const struct chosen_metric *metric);
// For --metric-only: the titles of the metrics that were asked for, or else of the derived figures,
// and their values by cell and then by title, NAN where there is none.
GPtrArray *metric_titles(const struct count_table *table);
double *metric_values(const struct count_table *table, const GPtrArray *titles);

// "task", "hardirq", "entry-estimate" ...
const char *part_name(enum part part);
// The contexts of these parts, such as "task,idle". The caller frees it.
char *kept_contexts(unsigned int parts);

// "cpu", "core", "thread" ..., or NULL with AGGREGATE_ALL.
const char *aggregation_name(enum aggregation aggregation);
// Whether a place is several CPUs, whose number is then shown.
bool aggregation_has_cpu_count(enum aggregation aggregation);
// What goes before a place's label in text and CSV.
const char *place_prefix(enum aggregation aggregation);

// A value that is not finite, such as that of a run that did not count, becomes null.
json_t *json_number_or_null(double value);
void set_number(json_t *object, const char *name, double value);
void print_json_line(json_t *object, FILE *out);
