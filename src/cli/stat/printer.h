// Sends the counts of `stat` where the flags say, in the layout that they choose.
#pragma once

#include <stdio.h>

#include "base/output_file.h"
#include "cli/stat/subject.h"

struct printer {
	const struct stat_options *options;
	const struct subject *subject;
	const struct plan *plan;
	const struct layout *layout;

	struct output_file *file; // With -o FILE.
	const struct metric_set *metrics;
	size_t intervals;
	FILE *out;
	size_t rows_since_header;
};

// Set the first four members before.
struct error *printer_open(struct printer *printer);
void printer_close(struct printer *printer);

struct error *printer_runs(struct printer *printer, struct run *const *runs, size_t count);
// These two are a watch's callbacks, and take the printer.
struct error *printer_interval(void *context, struct run *interval, double seconds);
void printer_notice(void *context, const char *text);
