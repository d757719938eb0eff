// Notes the command lines of the processes that are sampled.
#pragma once

#include "perfdata/records.h"

struct command_lines;

struct command_lines *command_lines_create(void);
void command_lines_destroy(struct command_lines *lines); // Accepts NULL.

// Takes any record, in time order, and appends a note if there is news. `pid` is a sample's.
void command_lines_take(struct command_lines *lines, const struct perf_event_header *record,
			int32_t pid, uint64_t time, GByteArray *out);
// A new file must be told everything again.
void command_lines_repeat(struct command_lines *lines);
