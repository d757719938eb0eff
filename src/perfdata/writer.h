// Writes perf.data, as a file or a pipe. One thread at a time may use a writer.
//
// A file is readable up to its last commit whatever happens afterwards: records go first, then the
// header's data size, and the feature sections only at the end. A copy of the first features lies
// ahead of the data, so a file that was never finished or was cut keeps its names and machine.
#pragma once

#include "base/error.h"
#include "perfdata/event.h"
#include "perfdata/features.h"

struct writer;

struct writer_options {
	const char *path;      // For messages; "-" is standard output.
	int compression_level; // zstd's; 0 for none.
	// The writer adds the sections that follow from these: EVENT_DESC, GROUP_DESC,
	// BRANCH_STACK.
	const struct recorded_event *events;
	size_t event_count;
	const struct features *features; // What is known at the start.
};

// Into an empty file, or with `pipe` a stream, that the caller opened and keeps.
struct error *writer_create(int fd, bool pipe, const struct writer_options *options,
			    struct writer **ret);

// Takes whole records, and buffers them. After any error, such as a full disk, the file holds all
// the whole records that fitted, and every later call fails too.
struct error *writer_write(struct writer *writer, const void *records, size_t size);
// Ends the records that describe what was there before the run: a plain FINISHED_INIT.
struct error *writer_end_preamble(struct writer *writer);
// Makes all records so far survive a crash. `ordered` promises that no later record is older than
// those before the previous such commit (FINISHED_ROUND), which lets perf read in bounded memory.
struct error *writer_commit(struct writer *writer, bool ordered);

// Commits, and ends the file. `features` adds to those of the start; it and `trailer` may be NULL.
struct error *writer_finish(struct writer *writer, const struct features *features,
			    GBytes *trailer);

uint64_t writer_size(const struct writer *writer); // The bytes that have left the buffer.
void writer_destroy(struct writer *writer);	   // Accepts NULL. Writes nothing.
DEFINE_CLEANUP(struct writer, writer_destroy)
