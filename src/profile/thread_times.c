// What each thread's samples add up to: whether it only waits for work, and how much of its life is
// missing. All of its samples decide, so no filter changes the answer.
#include "perfdata/records.h"
#include "profile/builder.h"
#include "sample/wait.h"

// An idle thread runs for less than this part of its time, and wakes no more often than this.
#define MOST_BUSY_SHARE 0.01
#define MOST_WAITS_A_SECOND 10.0
// In a shorter life, a busy thread may have no sample.
#define SHORTEST_IDLE_NS (100 * NSEC_PER_MSEC)

static bool is_idle(const struct thread_time *thread)
{
	double blocked = (double)thread->blocked_ns;

	return thread->blocked_ns >= SHORTEST_IDLE_NS &&
	       (double)thread->busy_ns < MOST_BUSY_SHARE * blocked &&
	       (double)thread->waits <= 2 + MOST_WAITS_A_SECOND * blocked / NSEC_PER_SEC;
}

void thread_times_count(struct profile *profile, const struct pending_sample *pending)
{
	const struct profile_origin *origin = &pending->origin;
	uint32_t id = set_intern(&profile->builder->thread_times, &(int64_t){ origin->tid });
	struct thread_time *thread = &profile->builder->thread_times.items[id];
	bool is_time = event_counts_time(profile->events[origin->part].attr);

	if (is_time)
		thread->all_ns += pending->whole_period;
	if (origin->facts.stated == CONTEXT_BLOCKED &&
	    (!pending->wait ||
	     (pending->wait->reason != WAIT_DISK && pending->wait->reason != WAIT_FAULT))) {
		thread->blocked_ns += pending->whole_period;
		thread->waits++;
	} else if (origin->facts.stated != CONTEXT_RUNNABLE && is_time) {
		thread->busy_ns += pending->whole_period;
	}
}

void thread_times_replay(struct profile *profile, const struct perf_event_header *record)
{
	struct builder *builder = profile->builder;
	struct task_record task;

	if (!(profile->recording->notes.settings.flags & NOTE_WAITS_POLLED) ||
	    (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT) ||
	    !task_decode(record, &task) || task.synthesized)
		return;
	uint32_t id = set_intern(&builder->thread_lives, &(int64_t){ task.tid });
	struct thread_life *life = &builder->thread_lives.items[id];

	if (record->type == PERF_RECORD_EXIT && life->born)
		life->lived_ns += task.time - MIN(task.time, life->born);
	life->born = record->type == PERF_RECORD_FORK ? task.time : 0;
}

// One thread's samples can stand for more than its life, so only the sums are compared.
static uint64_t unpolled_ns(const struct builder *builder)
{
	uint64_t lived = 0, sampled = 0;

	vec_for_each(life, &builder->thread_lives) {
		uint32_t id = set_find(&builder->thread_times, &life->tid);

		if (life->born || !life->lived_ns)
			continue;
		lived += life->lived_ns;
		sampled += id == INDEX_ABSENT ? 0 : builder->thread_times.items[id].all_ns;
	}
	return lived - MIN(lived, sampled);
}

void thread_times_settle(struct profile *profile)
{
	const struct builder *builder = profile->builder;

	profile->unpolled_ns = unpolled_ns(builder);
	profile->thread_ns = 0;
	g_hash_table_remove_all(profile->idle_threads);
	vec_for_each(thread, &builder->thread_times) {
		profile->thread_ns += thread->all_ns;
		if (is_idle(thread))
			g_hash_table_add(profile->idle_threads, GINT_TO_POINTER(thread->tid));
	}
	if (g_hash_table_size(profile->idle_threads) == builder->thread_times.count)
		g_hash_table_remove_all(profile->idle_threads);
}
