// Threads that only wait for work. All of a thread's samples decide, so no filter changes the
// answer.
#include "profile/builder.h"
#include "sample/wait.h"

// An idle thread runs for less than this part of its time, and wakes no more often than this.
#define MOST_BUSY_SHARE 0.01
#define MOST_WAITS_A_SECOND 10.0

static bool is_idle(const struct thread_time *thread)
{
	double blocked = (double)thread->blocked_ns;

	return (double)thread->busy_ns < MOST_BUSY_SHARE * blocked &&
	       (double)thread->waits <= 2 + MOST_WAITS_A_SECOND * blocked / NSEC_PER_SEC;
}

void idle_threads_count(struct profile *profile, const struct pending_sample *pending)
{
	const struct profile_origin *origin = &pending->origin;
	uint32_t id = set_intern(&profile->builder->thread_times, &(int64_t){ origin->tid });
	struct thread_time *thread = &profile->builder->thread_times.items[id];

	if (origin->facts.stated == CONTEXT_BLOCKED &&
	    (!pending->wait ||
	     (pending->wait->reason != WAIT_DISK && pending->wait->reason != WAIT_FAULT))) {
		thread->blocked_ns += pending->whole_period;
		thread->waits++;
	} else if (origin->facts.stated != CONTEXT_RUNNABLE &&
		   event_counts_time(profile->events[origin->part].attr)) {
		thread->busy_ns += pending->whole_period;
	}
}

void idle_threads_settle(struct profile *profile)
{
	const struct builder *builder = profile->builder;

	g_hash_table_remove_all(profile->idle_threads);
	vec_for_each(thread, &builder->thread_times) {
		if (is_idle(thread))
			g_hash_table_add(profile->idle_threads, GINT_TO_POINTER(thread->tid));
	}
	if (g_hash_table_size(profile->idle_threads) == builder->thread_times.count)
		g_hash_table_remove_all(profile->idle_threads);
}
