// Prints what `stat` counted, in perf's three layouts.
#pragma once

#include <stdio.h>

#include "count/table.h"

struct counts_style {
	const char *title;     // What was counted, such as "'make -j2'".
	const char *separator; // CSV
	bool group_digits;     // Text
	bool list_runs;	       // Text
	bool metric_only;

	bool is_interval;
	double time;	  // The end of the interval, in seconds.
	bool with_header; // Name the columns above this interval.
	bool is_first_interval;
	bool is_summary; // CSV: the total, after intervals.
};

void counts_print_text(const struct count_table *table, const struct counts_style *style,
		       FILE *out);
void counts_print_csv(const struct count_table *table, const struct counts_style *style, FILE *out);
void counts_print_json(const struct count_table *table, const struct counts_style *style,
		       FILE *out);
