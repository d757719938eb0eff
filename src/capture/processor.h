// Turns the kernel's records into those that we write: it follows tasks and mappings, holds
// binaries, unwinds stacks and applies the sample rules, and counts whatever it changes or leaves
// out. One thread at a time uses it.
#pragma once

#include "binary/pin.h"
#include "capture/interrupt_shares.h"
#include "capture/kernel_walk.h"
#include "capture/queue.h"
#include "capture/sink.h"
#include "events/plan.h"
#include "perfdata/recording.h"
#include "runtime/runtimes.h"

struct binaries;
struct processor;

// All of these outlive the record processor.
struct processor_options {
	const struct capture_options *options;
	const struct plan *plan;
	const struct recording *from, *to; // The events in the rings and in the output.
	struct binaries *pool;
	struct tasks *tasks; // It keeps them up to date.
	struct sink *sink;
	struct runtimes *runtimes; // These three may be NULL.
	struct kernel_walk *kernel_walk;
	struct interrupt_shares *interrupt_shares;
	bool is_watched; // Another thread tells the runtimes of new mappings, and far sooner.
};

struct processor *processor_create(const struct processor_options *options);
void processor_destroy(struct processor *processor); // Accepts NULL.

// Does in parallel what it can for the queue's next records. Returns how many of them to take
// before calling it again, which is also due after each queue_collect().
size_t processor_look_ahead(struct processor *processor, const struct queue *queue);
// Gives the sink what becomes of the record. Records come in time order, but for late samples.
void processor_take(struct processor *processor, const struct queued_record *item);

// Frees what no sample can need any more, now that records up to `now` have been taken.
void processor_forget(struct processor *processor, uint64_t now, bool batched);

// Frees the binaries that neither its tasks need, nor whoever has marked them; see
// binaries_sweep().
bool processor_sweep(struct processor *processor, struct sweep_ages ages);

// The kernel announces losses only once a later record fits. Given its final count, this makes a
// record for those that it never got to announce.
void processor_settle_losses(struct processor *processor, uint64_t total, uint64_t time);

// The running totals of an event, to which the caller may add.
struct note_tallies *processor_tallies(struct processor *processor, size_t event);
void processor_reset_tallies(struct processor *processor);
// Appends a note for each event whose totals have changed since the previous call.
void processor_note_tallies(struct processor *processor, GByteArray *out);

// Of an event's samples and collisions together.
double processor_collision_share(const struct processor *processor, size_t event);
