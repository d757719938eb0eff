// Who ran where: the tracks that a view's samples fall into along the time axis.
// The profile must have kept its samples.
#pragma once

#include "query/view.h"

#define NO_ACTOR UINT32_MAX

// A thread, or an interrupt's entity.
struct actor {
	struct actor_key {
		const char *entity; // NULL for a thread.
		int32_t pid, tid;   // -1 for an interrupt.
	} key;
	const char *name; // A thread's is the last that it had.
};

struct track {
	struct track_key {
		uint32_t event;
		int32_t cpu;
		// Actors. Only with irq_in_task does a track have both.
		uint32_t thread, interrupt;
		const char *comm, *cgroup, *unit, *host; // All but the first may be NULL.
		uint64_t is_idle;
	} key;
	struct amount amount;
};

struct timed_sample {
	uint64_t time; // Since the timeline's start. A wait's is its end.
	uint64_t period;
	uint32_t entry, track, count;
};

struct timeline {
	uint64_t start, duration; // They span the samples and the counters' intervals.
	SET(struct actor) actors;
	SET(struct track) tracks;
	VEC(struct timed_sample) samples; // In time order. Those without a time are at the start.
};

// `events` says which to take, by event.
struct timeline timeline_build(const struct view *view, const bool *events);
void timeline_clear(struct timeline *timeline);

// Whether a wait is known to have lasted from its time less its period up to its time.
static inline bool timeline_spreads_waits(const struct profile *profile)
{
	return recording_has_waits(profile->recording) && !profile->coverage;
}
