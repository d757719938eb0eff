#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

// A turn usually comes sooner than a sleeping thread could be woken for it.
#define YIELDS_BEFORE_SLEEP 200

struct parallel_run {
	const struct parallel_job *job;
	atomic_size_t next_item, turn;
	atomic_bool abandoned;
	pthread_mutex_t lock;
	pthread_cond_t turn_passed;
};

struct worker {
	struct parallel_run *run;
	unsigned int number;
	pthread_t thread;
};

unsigned int parallel_thread_count(unsigned int requested)
{
	cpu_set_t allowed;

	if (!requested)
		requested = sched_getaffinity(0, sizeof(allowed), &allowed) ?
				    g_get_num_processors() :
				    (unsigned int)CPU_COUNT(&allowed);
	return CLAMP(requested, 1, PARALLEL_MOST_THREADS);
}

static void commit_in_turn(struct parallel_run *run, size_t item, unsigned int worker)
{
	for (int i = 0; i < YIELDS_BEFORE_SLEEP && run->turn != item; i++)
		sched_yield();
	pthread_mutex_lock(&run->lock);
	while (run->turn != item)
		pthread_cond_wait(&run->turn_passed, &run->lock);
	if (!run->abandoned && !run->job->commit(run->job->context, item, worker))
		run->abandoned = true;
	run->turn++;
	pthread_mutex_unlock(&run->lock);
	pthread_cond_broadcast(&run->turn_passed);
}

static void *work(void *argument)
{
	const struct worker *worker = argument;
	struct parallel_run *run = worker->run;

	while (!run->abandoned) {
		size_t item = run->next_item++;

		if (item >= run->job->item_count)
			break;
		run->job->work(run->job->context, item, worker->number);
		if (run->job->commit)
			commit_in_turn(run, item, worker->number);
	}
	return NULL;
}

void parallel_run(const struct parallel_job *job)
{
	struct parallel_run run = { .job = job,
				    .lock = PTHREAD_MUTEX_INITIALIZER,
				    .turn_passed = PTHREAD_COND_INITIALIZER };
	struct worker workers[PARALLEL_MOST_THREADS] = { { .run = &run } };
	size_t wanted = MIN(job->thread_count, job->item_count);
	unsigned int started = 1;

	// A thread that cannot start only makes the job slower.
	for (; started < wanted; started++) {
		workers[started] = (struct worker){ .run = &run, .number = started };
		if (pthread_create(&workers[started].thread, NULL, work, &workers[started]))
			break;
	}
	work(&workers[0]);
	for (unsigned int i = 1; i < started; i++)
		pthread_join(workers[i].thread, NULL);
}
