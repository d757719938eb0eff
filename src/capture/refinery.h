// Turns the kernel's records into those that we write: it follows tasks and mappings, holds
// binaries, unwinds stacks and applies the sample rules, and counts whatever it changes or leaves
// out. One thread at a time uses it.
#pragma once

#include "binary/hold.h"
#include "capture/kernel_walk.h"
#include "capture/queue.h"
#include "events/plan.h"
#include "perfdata/recording.h"
#include "runtime/runtimes.h"

struct binaries;
struct refinery;

// All of these outlive the refinery.
struct refinery_options {
	const struct capture_options *options;
	const struct plan *plan;
	const struct recording *from, *to; // The events in the rings and in the output.
	struct binaries *pool;
	struct runtimes *runtimes; // These two may be NULL.
	struct kernel_walk *kernel_walk;
	bool is_watched; // Another thread tells the runtimes of new mappings, and far sooner.
};

struct refinery *refinery_create(const struct refinery_options *options);
void refinery_destroy(struct refinery *refinery); // Accepts NULL.

// Appends to `out` what becomes of the record. Records come in time order, but for late samples.
void refinery_take(struct refinery *refinery, const struct queued_record *item, GByteArray *out);

// Frees what no sample can need any more, now that records up to `now` have been taken.
void refinery_forget(struct refinery *refinery, uint64_t now, bool batched);

// Frees the binaries that neither its tasks need, nor whoever has marked them; see
// binaries_sweep().
bool refinery_sweep(struct refinery *refinery, struct sweep_ages ages);

// The kernel announces losses only once a later record fits. Given its final count, this appends a
// record for those that it never got to announce.
void refinery_settle_losses(struct refinery *refinery, uint64_t total, uint64_t time,
			    GByteArray *out);

// The running totals of an event, to which the caller may add.
struct note_tallies *refinery_tallies(struct refinery *refinery, size_t event);
void refinery_reset_tallies(struct refinery *refinery);
// Appends a note for each event whose totals have changed since the previous call.
void refinery_note_tallies(struct refinery *refinery, GByteArray *out);

// Of an event's samples and collisions together.
double refinery_collision_share(const struct refinery *refinery, size_t event);
