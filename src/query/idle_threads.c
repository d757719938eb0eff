#include "query/idle_threads.h"

#include "sample/wait.h"

// An idle thread runs for less than this part of its time, and wakes no more often than this.
#define MOST_BUSY_SHARE 0.01
#define MOST_WAITS_A_SECOND 10.0

struct thread_time {
	struct {
		int64_t tid;
	} key;
	uint64_t busy_ns, blocked_ns, waits;
};

static bool is_idle(const struct thread_time *thread)
{
	double blocked = (double)thread->blocked_ns;

	return (double)thread->busy_ns < MOST_BUSY_SHARE * blocked &&
	       (double)thread->waits <= 2 + MOST_WAITS_A_SECOND * blocked / NSEC_PER_SEC;
}

static void add_entry(struct thread_time *thread, const struct profile *profile,
		      const struct profile_entry *entry)
{
	const struct profile_origin *origin = &profile->origins.items[entry->origin];
	uint64_t reason = profile->labels.items[origin->labels].wait_reason;

	if (origin->facts.stated == CONTEXT_BLOCKED && reason != WAIT_DISK &&
	    reason != WAIT_FAULT) {
		thread->blocked_ns += entry->period;
		thread->waits += entry->samples;
	} else if (origin->facts.stated != CONTEXT_RUNNABLE &&
		   event_counts_time(profile->events[origin->part].attr)) {
		thread->busy_ns += entry->period;
	}
}

GHashTable *idle_threads_find(const struct profile *profile)
{
	GHashTable *idle = g_hash_table_new(NULL, NULL);
	SET(struct thread_time) threads = { 0 };

	if (!recording_has_waits(profile->recording))
		return idle;
	vec_for_each(entry, &profile->entries) {
		struct thread_time wanted = { { profile->origins.items[entry->origin].tid } };
		uint32_t id = set_intern(&threads, &wanted.key);

		add_entry(&threads.items[id], profile, entry);
	}
	vec_for_each(thread, &threads) {
		if (is_idle(thread))
			g_hash_table_add(idle, GINT_TO_POINTER(thread->key.tid));
	}
	if (g_hash_table_size(idle) == threads.count)
		g_hash_table_remove_all(idle);
	set_free(&threads);
	return idle;
}
