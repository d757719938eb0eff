// A profile that stands alone: names instead of addresses, and one tree of stacks. Any number of
// profiles add up in one, which a store saves, and which becomes a profile again for the readers.
// Texts are clean, and equal ones share a pointer; NULL stands for none.
#pragma once

#include "profile/profile.h"

#define AGGREGATE_ROOT UINT32_MAX

// Clean text has this in the place of CODE_NAME_ORIGIN_MARK.
#define AGGREGATE_ORIGIN_MARK "␟"

enum {
	AGGREGATE_MOST_EVENTS = 1024,
};

// Stores hold the numbers of these traits.
enum frame_trait {
	FRAME_KERNEL = 1 << 0,
	FRAME_INLINED = 1 << 1,
	FRAME_NAMING_SHIFT = 2, // Two bits of enum naming.
};

enum origin_trait {
	ORIGIN_IDLE_TASK = 1 << 0,
	ORIGIN_IDLE_THREAD = 1 << 1,
	ORIGIN_OWN_SOFTIRQ = 1 << 2,
	ORIGIN_STACK_CUT = 1 << 3,
	ORIGIN_KERNEL_CHAIN = 1 << 4,
	ORIGIN_PRECISION_SHIFT = 5, // Two bits of enum ip_precision.
};

enum event_trait {
	EVENT_HAS_STACKS = 1 << 0,
	EVENT_WITHOUT_USER = 1 << 1,
	EVENT_WITHOUT_KERNEL = 1 << 2,
	EVENT_PRECISION_SHIFT = 3, // Two bits of precise_ip.
};

struct aggregate_event {
	const char *name;
	uint64_t position, type, config, traits;
};

struct aggregate_frame {
	const char *function, *linker_name, *binary, *path, *build_id, *why_unnamed;
	uint64_t place; // Tells a function from a namesake in the same build, on any boot.
	uint64_t traits;
	// Only with `keeps_detail`.
	const char *file;
	uint64_t line, offset, address, start, size;
};

struct aggregate_origin {
	const char *event, *comm, *context, *irq, *wait, *waker_symbol;
	uint64_t own_frames, traits;
	struct profile_labels labels; // A store keeps the waker, the cgroup and the source.
	// One more than each, or 0 without `keeps_detail`.
	uint64_t pid, tid, cpu;
};

// What a store keeps of one of those three. A table ends with a NULL name.
struct aggregate_column {
	const char *name;
	size_t offset;
	bool is_text; // Otherwise a uint64_t.
};

extern const struct aggregate_column event_columns[], frame_columns[], origin_columns[];

#define COLUMN_TEXT(column, item) (*(const char **)((char *)(item) + (column)->offset))
#define COLUMN_NUMBER(column, item) (*(uint64_t *)((char *)(item) + (column)->offset))

struct aggregate_node {
	uint32_t parent, frame; // A parent comes before its children.
};

struct aggregate_entry {
	struct aggregate_entry_key {
		uint32_t origin, node;
	} key;
	uint64_t samples, period;
};

// An entry's samples at one time.
struct aggregate_row {
	struct aggregate_row_key {
		uint64_t time, entry;
	} key;
	uint64_t samples, period;
};

struct aggregate_moment {
	const struct profile_source *source;
	uint64_t time;
};

// A stretch that was recorded, or several that are summed up. It belongs to the time of its middle.
struct aggregate_interval {
	struct aggregate_moment moment;
	uint64_t start, end, longest_ns;
	uint64_t covered_ns, dropped_ns, dropped_samples; // A spool dropped the second part.
};

// A sum beside the samples.
struct aggregate_measure {
	struct aggregate_measure_key {
		struct aggregate_moment moment;
		// "quality" of an event, by field; a "counter", or a "level" times seconds, with
		// its unit; a "setting" or a "notice", with the number of intervals that it holds
		// for.
		const char *kind, *subject, *name;
	} key;
	double value;
};

struct aggregate {
	bool keeps_times;  // It has rows.
	bool keeps_detail; // Tasks, CPUs and addresses, which do not add up across runs.
	uint64_t step_ns;  // Times are rounded down to this; 0 leaves them.
	char *damage;	   // What could not be read, or NULL.

	SET(struct aggregate_event) events;
	SET(struct aggregate_frame) frames;
	SET(struct aggregate_node) nodes;
	SET(struct aggregate_origin) origins;
	SET(struct aggregate_entry) entries;
	SET(struct aggregate_row) rows;
	SET(struct aggregate_interval) intervals;
	SET(struct aggregate_measure) measures;

	GStringChunk *strings;
	GHashTable *sources;
};

struct aggregate *aggregate_create(bool keeps_times);
void aggregate_destroy(struct aggregate *aggregate); // Accepts NULL.
DEFINE_CLEANUP(struct aggregate, aggregate_destroy)

// These take any bytes. An empty text is NULL.
const char *aggregate_text(struct aggregate *aggregate, const char *text);
const char *aggregate_text_of_size(struct aggregate *aggregate, const void *text, size_t size);
// `labels` are "NAME=VALUE", sorted.
const struct profile_source *aggregate_source(struct aggregate *aggregate, const char *host,
					      const char *const *labels);

// The texts of what these take must be the aggregate's own.
void aggregate_add_event(struct aggregate *aggregate, const struct aggregate_event *event);
void aggregate_add_interval(struct aggregate *aggregate, struct aggregate_interval interval);
void aggregate_add_measure(struct aggregate *aggregate, struct aggregate_measure_key key,
			   double value);
void aggregate_add_samples(struct aggregate *aggregate, struct aggregate_row row);

static inline uint32_t aggregate_node(struct aggregate *aggregate, uint32_t parent, uint32_t frame)
{
	return set_intern(&aggregate->nodes, (&(struct aggregate_node){ parent, frame }));
}

static inline uint32_t aggregate_entry(struct aggregate *aggregate, uint32_t origin, uint32_t node)
{
	return set_intern(&aggregate->entries, (&(struct aggregate_entry_key){ origin, node }));
}

// Where and when a profile's samples were taken.
struct aggregate_addition {
	const struct profile_source *source;
	uint64_t start, end;   // On the aggregate's clock.
	uint64_t clock_offset; // Added to a sample's time, it gives that.
};

// The profile must split core types, and keep waits and softirqs apart. With a time quantum, each
// is an interval.
void aggregate_add_profile(struct aggregate *aggregate, const struct profile *profile,
			   const struct aggregate_addition *addition);

// Stands in for a recording: its events, and the notes that the quality line and the counters read.
// Without a host, of all. The aggregate must have an event.
struct recording *aggregate_describe(const struct aggregate *aggregate, const char *host);

// One host's part of an aggregate that has kept its sources.
struct aggregate_part {
	const char *host;
	VEC(uint32_t) entries;
};

// Of struct aggregate_part *, by name; it frees them.
GPtrArray *aggregate_split_by_host(const struct aggregate *aggregate);

// `part` is NULL for all. The aggregate must outlive the profile.
struct error *profile_from_aggregate(const struct aggregate *aggregate,
				     const struct aggregate_part *part,
				     const struct recording *description,
				     const struct profile_options *options, struct profile **ret);
