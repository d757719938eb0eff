// Samples waits without privileges: a thread of its own looks at each of the target's in /proc.
#pragma once

#include "capture/sample_clock.h"
#include "host/process/target.h"
#include "perfdata/event.h"

struct poller_options {
	const struct recorded_event *event;
	const struct sample_clock *clock;
	const struct target_thread *threads; // Read only at the start.
	size_t thread_count;
	bool inherit;		    // Also the threads and children that they start.
	bool has_followed_children; // The events were there when its present children began.
	// Takes over a record. It is called on the poller's thread.
	void (*deliver)(void *context, uint64_t time, struct perf_event_header *record);
	void *context;
};

struct poller;

struct error *poller_start(const struct poller_options *options, struct poller **ret);
// Delivers the waits that have not ended, and frees the poller. Accepts NULL. Returns whether any
// thread's stack was closed to this user.
bool poller_stop(struct poller *poller);
