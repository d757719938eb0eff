// Puts one agent's profiles into a store. One thread at a time uses it.
#pragma once

#include "profile/aggregate/aggregate.h"

struct store_options {
	const char *place;
	const char *spool, *cluster; // For a server; both may be NULL.
	const char *host;
	const char *const *labels;
	// 0 is the default: a week in a folder, and for ever on a server.
	uint64_t retain_ns;
	uint64_t most_bytes; // Of the folder or the spool; 0 is the default.
	bool is_import;	     // Nothing expires, and a slow server is waited for.
	// Trouble that does not end the agent. It may be called from another thread.
	void (*notify)(const struct error *trouble);
};

// Frees the error, which may be NULL.
static inline void store_notify(const struct store_options *options, struct error *trouble)
{
	if (trouble)
		options->notify(trouble);
	error_free(trouble);
}

struct store_totals {
	uint64_t samples, dropped_samples;
};

struct store_writer;

// The options outlive it.
struct error *store_writer_create(const struct store_options *options, struct store_writer **ret);
void store_writer_destroy(struct store_writer *writer); // Accepts NULL.
DEFINE_CLEANUP(struct store_writer, store_writer_destroy)

// The addition's source is the writer's own. After an error its samples count as dropped, and the
// next profile that can be written says so.
struct error *store_writer_add(struct store_writer *writer, const struct profile *profile,
			       struct aggregate_addition addition);
struct store_totals store_writer_totals(const struct store_writer *writer);
