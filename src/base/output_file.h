// The one way to create a file that the user named. What is written goes to a draft, which takes
// the name only when it is published, so a run that fails or is killed changes nothing.
// Open it before the work starts: that is when it is refused, and it keeps other writers away.
#pragma once

#include "base/error.h"

enum output_kind {
	OUTPUT_RESULT,	  // Replaces any file but a recording.
	OUTPUT_APPENDED,  // Is added to the file in one piece. Several runs may do so at once.
	OUTPUT_RECORDING, // Is private to its owner. A file that is there becomes NAME.old.
};

struct output_file;

// NULL and "-" are standard output. `inputs` is NULL or a NULL-ended list of the paths that the
// command reads or runs, where "-" is standard input.
struct error *output_file_open(const char *path, enum output_kind kind, const char *const *inputs,
			       struct output_file **ret);
// Valid until the file is closed.
int output_file_fd(const struct output_file *file);
// For messages.
const char *output_file_name(const struct output_file *file);
// Gives the draft its name; later calls do nothing. A file that must be readable as it grows is
// published once the run can no longer be refused, and written on.
struct error *output_file_publish(struct output_file *file);
// For a file that was published while it was being written: makes sure that it still has its name.
// If the workload has removed or replaced it, a copy is published.
struct error *output_file_confirm(struct output_file *file);
// Discards a draft that was not published, and lets the next writer in. Accepts NULL.
void output_file_close(struct output_file *file);
DEFINE_CLEANUP(struct output_file, output_file_close)

// Standard output, pipes and devices have no draft, and cannot be sought in or read back.
bool output_is_stream(const char *path);
bool is_same_file(const char *path, const char *other_path);
