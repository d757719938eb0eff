// The formats of `export`, and the way from a recording to one of them. `profile` shares it.
#pragma once

#include "cli/reader.h"
#include "present/export/export.h"
#include "query/annotate/source_files.h"

enum format {
	FORMAT_HTML,
	FORMAT_SVG,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_FIREFOX,
	FORMAT_COUNTERS_CSV,
	FORMAT_COUNT,
};

// By enum format, and NULL.
extern const char *const format_names[];

struct export_flags {
	enum format format;
	const char *output; // NULL and "-" are standard output.
	const char *title;  // NULL for the recorded command.
	GPtrArray *events;  // Names; NULL for the format's default.
	bool by_period;
	bool no_source; // The page holds no source text.
	struct source_search search;
	bool quiet;	  // No quality line, and no word on an empty output.
	bool says_source; // Even if quiet.
};

// --no-source and where to find sources. Its target is a struct export_flags.
extern const struct flag page_source_flags[];

// The format that a file's suffix stands for, or FORMAT_COUNT.
enum format format_of_path(const char *path);

// Before the work, so that a refusal comes at once. `inputs` is as for output_file_open().
struct error *export_open(const struct export_flags *flags, const char *const *inputs,
			  struct out *ret);
// Reads what the format needs of the reader's recording.
struct error *export_load(struct reader *reader, struct reader_flags *reading, enum format format);
// Closes `out`, and says on standard error what it leaves out, and the quality line.
struct error *export_write(const struct view *view, const struct reader_flags *reading,
			   const struct export_flags *flags, struct out *out);

// What export_load() asks of the profile. A store needs to know it when it is opened.
void export_request_profile(struct reader_flags *reading, enum format format);
