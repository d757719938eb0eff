// The table of the threads whose waits are timed. Every switch on the machine looks into it twice,
// and a hash map would cost three calls each time. So it is an array, whose lookups are inlined.
#pragma once

#include "tasks.bpf.h"

enum {
	BUCKET_BITS = 14,
	BUCKET_THREADS = 8, // Their owners fill a cache line.
};

enum state {
	RUNNING,
	BLOCKED,
	RUNNABLE,
};

struct waiting_thread {
	__u64 since;
	__u64 blocked_ns; // The weight of the wait before this turn on the run queue.
	__u64 ran_ns;	  // Since its last report, in so many turns.
	__u32 turns;
	__u16 blocked_phase, runnable_phase;
	__u8 state;
	bool was_woken, has_waker, awaits_exec;
};

struct thread_bucket {
	__u64 owners[BUCKET_THREADS]; // The address of each one's task, or 0.
	struct waiting_thread threads[BUCKET_THREADS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << BUCKET_BITS);
	__type(key, __u32);
	__type(value, struct thread_bucket);
} threads SEC(".maps"); // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

static __always_inline struct thread_bucket *bucket_of(__u64 task)
{
	return bpf_map_lookup_elem(&threads,
				   &(__u32){ task * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS) });
}

static __always_inline struct waiting_thread *find_thread(__u64 task)
{
	struct thread_bucket *bucket = bucket_of(task);

	for (int i = 0; bucket && i < BUCKET_THREADS; i++) {
		if (bucket->owners[i] == task)
			return &bucket->threads[i];
	}
	return NULL;
}

// NULL if its bucket is full. Adding is the only atomic operation of Linux 5.10: of two CPUs that
// add to one free place, the later sees the sum and takes its part back.
static __always_inline struct waiting_thread *add_thread(__u64 task)
{
	struct thread_bucket *bucket = bucket_of(task);

	for (int i = 0; bucket && i < BUCKET_THREADS; i++) {
		if (SHARED(bucket->owners[i]))
			continue;
		__sync_fetch_and_add(&bucket->owners[i], task);
		if (SHARED(bucket->owners[i]) == task)
			return &bucket->threads[i];
		__sync_fetch_and_add(&bucket->owners[i], -task);
	}
	return NULL;
}

// Whether it was there.
static __always_inline bool remove_thread(__u64 task)
{
	struct thread_bucket *bucket = bucket_of(task);
	bool was_there = false;

	for (int i = 0; bucket && i < BUCKET_THREADS; i++) {
		if (bucket->owners[i] != task)
			continue;
		__sync_fetch_and_add(&bucket->owners[i], -task);
		was_there = true;
	}
	return was_there;
}
