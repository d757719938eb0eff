// The figures derived from counts: instructions per cycle, miss ratios, rates.
#pragma once

#include "count/table.h"

// Sets the metric of each row of one cell.
void derive_metrics(const struct plan *plan, struct count_row *rows, size_t count, double seconds);

// Adds the set's metrics to the table, from the rows of one cell.
void add_metric_rows(struct count_table *table, const struct metric_set *set,
		     const struct count_row *rows, size_t count);
