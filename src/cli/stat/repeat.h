// Runs the workload as often as the flags say, and prints the result.
#pragma once

#include "cli/stat/printer.h"

// `exit_code` gets the status of the first run that failed; with an error, 126, 127 or 0. The runs
// that were complete are printed even if a later one ends in an error.
struct error *repeat_runs(const struct stat_loop_options *loop, struct printer *printer,
			  int *exit_code);
