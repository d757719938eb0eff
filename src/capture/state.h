// The inside of a capture, shared by the files that plan it, open it and run it.
#pragma once

#include <stdatomic.h>

#include "capture/capture.h"
#include "capture/counter_poller.h"
#include "capture/drain.h"
#include "capture/flight.h"
#include "capture/mapping_watcher.h"
#include "capture/output.h"
#include "capture/processor.h"
#include "capture/stack_helpers.h"
#include "capture/trigger.h"
#include "capture/waits/source.h"
#include "host/process/control.h"
#include "host/process/workload.h"

struct capture {
	// From capture_create().
	struct capture_options options;
	struct host *host;
	struct machine *machine;
	struct cpu_list cpus;
	size_t ring_size, ring_size_allowed;
	struct plan *plan;
	int wake_fd; // An eventfd that ends the wait of capture_run().
	atomic_bool stop_requested;

	// From capture_open().
	struct workload *workload;
	struct control *control;
	struct binaries *pool;
	struct target target;
	fd_list cgroup_fds; // The target's, as the descriptors number them.
	struct opened_plan *opened;
	struct rings *rings;
	bool rings_refused; // For want of memory.
	struct mapping_watcher *watcher;
	struct wait_source *waits; // NULL unless waits are sampled.
	struct stack_helpers helpers;
	struct sample_clock clock;
	struct recording *ring_layout, *description;
	struct interrupt_shares *interrupt_shares; // Or NULL.
	struct tasks *tasks;
	struct sink *sink; // The flight recorder's, or else the output's.
	struct processor *processor;
	struct output *output;
	struct flight *flight;	   // If set, the output gets its records only at the end.
	struct triggers *triggers; // Or NULL.
	GPtrArray *notices;	   // For each file.

	// From capture_run().
	struct queue *queue;
	struct drain *drain;
	struct counter_poller *poller;
	GByteArray *records; // Notes on their way to the sink.
	int exit_code;
	bool command_failed;
};

// Plans the events, and their rings within `ring_size_allowed`.
struct error *capture_make_plan(struct capture *capture);

// Tells the user, and keeps the line for the recording.
void capture_notice(struct capture *capture, const char *format, ...) PRINTF_LIKE(2, 3);

// Turns the sampled and counted events on or off, and with them the sampling of waits.
struct error *capture_switch(struct capture *capture, bool on);

// Lets the command run, or notes that it cannot.
struct error *capture_start_command(struct capture *capture);

// Gives back the events, their rings and the threads that use them.
void capture_close_events(struct capture *capture);

// Whether samples may arrive long after they were taken.
static inline bool plan_is_batched(const struct plan *plan)
{
	for (size_t i = 0; i < plan->ring_event_count; i++)
		if (plan->events[i].batched)
			return true;
	return false;
}
