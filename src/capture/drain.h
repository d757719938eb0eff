// The thread that empties the rings into the queue, with helpers for a round that has much to copy.
// It only copies, and waits for nothing but the kernel. When the queue fills it first shortens
// stack copies, and then leaves samples out; the records that say what is mapped where always get
// through.
#pragma once

#include "capture/kernel_walk.h"
#include "capture/queue.h"
#include "capture/rings.h"
#include "capture/waits/source.h"
#include "perfdata/recording.h"

enum {
	DRAIN_ROUND_MS = 100,
	// A record reaches the consumer within two rounds and their work, however empty the rings.
	DRAIN_LAG_MS = 2 * DRAIN_ROUND_MS + 50,
};

struct drain;

// All of these outlive the drain.
struct drain_options {
	struct rings *rings;
	const struct recording *layout; // The events as the kernel writes them.
	struct queue *queue;
	struct kernel_walk *kernel_walk; // Or NULL.
	const struct wait_source *waits; // Or NULL.
	size_t backlog_limit;
	uint64_t lateness_ns; // How long after its time a batched sample is waited for.
	int priority;
	bool steps_aside; // See drain_avoid_sampled_cpus().
	int wake_fd;	  // An eventfd, written whenever the queue has more.
};

struct error *drain_start(const struct drain_options *options, struct drain **ret);

// DRAIN_LAG_MS, and the wait for batched samples.
uint64_t drain_lag_ns(const struct drain *drain);
// Makes the rounds short, or as usual again. From any thread.
void drain_hurry(struct drain *drain, bool hurries);

// Empties the rings a last time and releases the whole queue. May be called again.
void drain_stop(struct drain *drain);
void drain_destroy(struct drain *drain); // Accepts NULL.

// What a full queue has cost one event since the previous call. Any thread may ask.
struct drain_costs {
	uint64_t shortened, lost;
};

struct drain_costs drain_take_costs(struct drain *drain, size_t event);

// False while it is certain that no ring has been full. Any thread may ask.
bool drain_rings_were_tight(const struct drain *drain);

// The scheduler tends to wake the recorder on the CPU whose ring woke it, where it takes its time
// from the workload. This moves the calling thread to a CPU that has just given no samples.
void drain_avoid_sampled_cpus(const struct drain *drain);
