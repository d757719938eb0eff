// The thread that reads counters while the recorder samples. Its deadlines lie on a fixed grid, so
// a late read does not move the later ones, and it shares no lock with the rest of the recorder.
#pragma once

#include "capture/sample_clock.h"
#include "events/open.h"

struct counter_poller;

// Reads once at once, and then at each interval.
struct error *counter_poller_start(const struct opened_plan *opened,
				   const struct sample_clock *clock, uint64_t interval_ns,
				   int priority, struct counter_poller **ret);
void counter_poller_stop(struct counter_poller *poller);    // Reads a last time.
void counter_poller_destroy(struct counter_poller *poller); // Accepts NULL.

// Appends the notes of the reads since the previous call.
void counter_poller_collect(struct counter_poller *poller, GByteArray *out);
