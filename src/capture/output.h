// Where a capture's records go: a file, a series of files, a pipe, or the caller's function.
#pragma once

#include "capture/options.h"
#include "capture/sink.h"
#include "perfdata/recording.h"

struct binaries;
struct output;

// The arguments outlive the output. `tasks` are the recorder's, still empty; NULL for an output
// that is given only encoded records, of the past.
struct error *output_create(const struct capture_options *options,
			    const struct recording *description, struct binaries *pool,
			    struct tasks *tasks, struct output **ret);
void output_destroy(struct output *output); // Accepts NULL. What was committed stays readable.

// Until this is called, the file is a draft and an earlier recording keeps its name.
struct error *output_publish(struct output *output);

struct sink *output_sink(struct output *output);
// As the writer's calls of the same names.
struct error *output_end_preamble(struct output *output);
struct error *output_commit(struct output *output, bool ordered);

// Stores the names of what was sampled, ends the file and reports it to the options' `finished`.
struct error *output_finish(struct output *output);

// Its profile of the present file, or NULL.
struct profile *output_profile(struct output *output);

// The name of a file that is finished now, as perf makes it; for g_free().
char *name_with_time(const char *path);

// Finishes the file, and begins the next with the tasks and mappings that exist now.
struct error *output_rotate(struct output *output);

uint64_t output_size(const struct output *output);	 // Of the present file.
uint64_t output_total_size(const struct output *output); // Of all files.
