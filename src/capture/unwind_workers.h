// Unwinds queued stack copies on several threads, ahead of the thread that takes the records in
// order. That thread stays the only one to change the tasks, and waits while the workers read them.
#pragma once

#include "capture/processor.h"

#include "unwind/unwind.h"

struct unwind_workers;

struct unwind_workers *unwind_workers_create(const struct processor_options *options);
void unwind_workers_destroy(struct unwind_workers *workers);

// Starts as many workers as the backlog is worth: none while one thread keeps up. Returns how many
// of the queue's next records it has looked at; what it found before is void.
size_t unwind_workers_run(struct unwind_workers *workers, const struct queue *queue);

// Ask for every sample, in the queue's order. NULL if no worker has unwound it.
const struct user_stack *unwind_workers_take(struct unwind_workers *workers,
					     const struct queued_record *item);
