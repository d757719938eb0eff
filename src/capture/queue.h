// Carries records from the threads that drain the rings to the thread that works on them, and puts
// them in time order. A producer takes no lock, so it never waits for the consumer.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "perfdata/abi.h"

struct queue;

enum {
	QUEUE_MOST_PRODUCERS = 16
};

struct queued_record {
	uint64_t time;
	size_t event; // Its index in the recording.
	const struct perf_event_header *record;
};

struct queue *queue_create(void);
void queue_destroy(struct queue *queue); // Accepts NULL.

// For the producers, by their number. queue_reserve() gives room for a record of any size, and
// queue_push() keeps the record that was written there.
void *queue_reserve(struct queue *queue, unsigned int producer);
void queue_push(struct queue *queue, unsigned int producer, uint64_t time, size_t event);

// Hands over what was pushed, with the promise that every record up to `complete_until` is in.
// No producer may be at work.
void queue_publish(struct queue *queue, uint64_t complete_until);

// The memory that waiting records take.
size_t queue_backlog(const struct queue *queue);

// For the consumer. queue_collect() takes in what has been published. queue_pop() then gives the
// records up to the promised time, oldest first, and a producer's equals in the order of their
// pushing. One that breaks an earlier promise comes as soon as it can. A record lasts until the
// next call.
void queue_collect(struct queue *queue);
bool queue_pop(struct queue *queue, struct queued_record *ret);
// What queue_pop() will give after that many others.
bool queue_peek(const struct queue *queue, size_t ahead, struct queued_record *ret);

// Keeps later records from queue_pop() until the next queue_collect(). Returns whether all
// records up to `time` are in.
bool queue_hold_after(struct queue *queue, uint64_t time);
