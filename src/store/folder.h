// A folder of segments: a store, or the spool of one that is a server. Any number of agents and
// readers may share it.
//
// Each run of an agent numbers its segments. Merging writes one that stands for a range of numbers,
// and hides those within it, so a crash at any moment counts nothing twice.
#pragma once

#include "store/segment.h"

struct segment_name {
	uint64_t start, end; // Seconds since the epoch, rounded outwards.
	uint64_t run, first, last;
	bool is_gap; // It tells what was dropped, and has no samples.
};

struct listed_segment {
	struct segment_name name;
	uint64_t size;
	bool is_hidden;
	GBytes *bytes; // After folder_load().
};

// Oldest first. While it is held, no merge removes a file.
struct folder_listing {
	const char *folder;
	int lock;
	VEC(struct listed_segment) segments;
};

#define NO_LISTING ((struct folder_listing){ .lock = -1 })

bool folder_is_store(const char *path);
struct error *folder_prepare(const char *path);

struct error *folder_list(const char *path, struct folder_listing *ret);
void listing_clear(struct folder_listing *listing);
// Leaves `bytes` NULL if the file has expired since it was listed.
struct error *folder_load(const struct folder_listing *listing, struct listed_segment *segment);
// Whether it is gone.
bool folder_remove(const char *path, const struct segment_name *name);

// The name's times are taken from the aggregate.
struct error *folder_add(const char *path, struct segment_name name,
			 const struct aggregate *aggregate);

struct error *folder_read(const char *path, const struct store_query *query, enum segment_part part,
			  struct aggregate *aggregate);

struct merge_limits {
	uint64_t longest_ns, most_bytes;
};

// Merges the run's small segments, since each holds its own names.
struct error *folder_compact(const char *path, uint64_t run, struct merge_limits limits);
// Removes what ended before `before`, and then the oldest until the rest fits.
struct error *folder_expire(const char *path, uint64_t before, uint64_t most_bytes);
// For a spool: turns the oldest segments into gaps until the rest fits, and counts their samples.
struct error *folder_drop(const char *path, uint64_t most_bytes, uint64_t *dropped_samples);

// Adds the intervals of `from`, as ones whose samples were dropped. Returns how many that makes.
uint64_t add_as_dropped(struct aggregate *to, const struct aggregate *from);
