// The flags and the run of `record`, which `profile` and `top` share.
//
//   AUTO(record_settings_clear) struct record_settings settings = record_settings_default();
//   groups: RECORD_SAMPLING_GROUPS(&settings), RECORD_RULE_GROUP(...), RECORD_FILE_GROUP(...)
//   flags_parse(), record_settings_complete(), and then record_run() or capture_create()
#pragma once

#include "capture/capture.h"
#include "cli/flags.h"

// The flags that add one field to each sample.
struct record_fields {
	bool physical, data_page, code_page, transaction, raw, period, cpu, identifier, time;
};

struct record_settings {
	struct capture_options options; // Ready after record_settings_complete().
	bool quiet, verbose, explain, json, dry_run;
	bool no_outcome; // The caller prints the closing lines.

	// As the flags leave them.
	event_selection_list selections;
	GPtrArray *filters; // Owns theirs.
	char *pids, *tids, *cpus, *cgroups, *read_events, *contexts;
	char **command_line;
	GPtrArray *triggers;
	bool overwrite;
	struct record_fields fields;
	bool no_irq, no_context, off_cpu, wall;
	double read_interval_ms;
	int timeout_ms;
};

// Each table's target is a struct record_settings.
extern const struct flag record_target_flags[], record_event_flags[], record_field_flags[];
extern const struct flag record_rule_flags[], record_run_flags[], record_file_flags[];
extern const struct flag record_flight_flags[];
// For command_line.absent.
extern const char record_absent_flags[];

#define RECORD_SAMPLING_GROUPS(settings)                                   \
	{ "What to sample", record_target_flags, (settings) },             \
		{ "Events", record_event_flags, (settings) },              \
		{ "What a sample holds", record_field_flags, (settings) }, \
	{                                                                  \
		"The run", record_run_flags, (settings)                    \
	}
// `top` leaves this one out, and filters with the readers' flags of the same names instead.
#define RECORD_RULE_GROUP(settings)                                    \
	{                                                              \
		"Which samples to keep", record_rule_flags, (settings) \
	}
#define RECORD_FILE_GROUP(settings)                     \
	{                                               \
		"Output", record_file_flags, (settings) \
	}

// With the output in perf.data; set options.output.path to NULL for records by callback.
struct record_settings record_settings_default(void);
void record_settings_clear(struct record_settings *settings);

// As -e does.
void record_settings_add_events(struct record_settings *settings, const char *list);

// Checks the flags against each other and fills in the options. `argv` is the command's whole
// line; `command` is the workload, and may be empty.
struct error *record_settings_complete(struct record_settings *settings, char **argv,
				       char **command);

// Explains or records, prints notices, errors and the closing lines, and returns the exit status.
// `recorded`, if not NULL, gets a descriptor of the finished recording, or -1.
int record_run(struct host *host, struct record_settings *settings, int *recorded);
