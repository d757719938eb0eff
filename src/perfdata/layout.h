// The fixed structures of a perf.data file, shared by the reader and the writer.
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "perfdata/features.h"

#define FILE_MAGIC "PERFILE2"
#define EARLY_FEATURES_MAGIC "CPFEAT01"
#define TRAILER_MAGIC "CPTRAIL1"

enum {
	MAGIC_SIZE = 8
};

struct file_section {
	uint64_t offset, size;
};

struct pipe_header {
	char magic[MAGIC_SIZE];
	uint64_t size;
};

struct feature_bitmap {
	uint64_t words[FEATURE_LIMIT / 64];
};

struct file_header {
	struct pipe_header start;
	uint64_t attr_stride; // An attribute, and the section of its ids.
	struct file_section attrs, data, event_types;
	struct feature_bitmap features; // Their table follows the data.
};

// Ours, between the attributes and the data. A table of sections follows it too.
struct early_features {
	char magic[MAGIC_SIZE];
	struct feature_bitmap features;
};

// Ours, the last bytes of the file.
struct trailer_footer {
	struct file_section trailer;
	uint64_t checksum; // XXH3, 64 bits
	char magic[MAGIC_SIZE];
};

// False if the bytes are not all there.
bool file_copy_out(GBytes *file, uint64_t offset, void *ret, size_t size);
// NULL unless all of the items lie within the file.
const void *file_array(GBytes *file, uint64_t offset, uint64_t count, size_t item_size);

// Takes the sections that the table at `offset` names. False if any is missing.
bool feature_table_read(GBytes *file, uint64_t offset, const struct feature_bitmap *bitmap,
			struct features *features);
// Appends a table and its sections to `out`, whose first byte will lie at `base` in the file.
struct feature_bitmap feature_table_append(GByteArray *out, uint64_t base,
					   const struct features *features);

// NULL if the file has no trailer, or if it is `*damaged`.
GBytes *trailer_read(GBytes *file, bool *damaged);
void trailer_append(GByteArray *out, uint64_t base, GBytes *trailer);
