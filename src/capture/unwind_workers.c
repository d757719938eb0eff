#include "capture/unwind_workers.h"

#include "base/parallel.h"
#include "capture/capture.h"
#include "sample/fold.h"
#include "sample/rules.h"

enum {
	MOST_RECORDS = 8192,
	// Starting a thread costs as much as unwinding a few dozen stacks.
	COPIES_FOR_A_WORKER = 512,
	COPIES_IN_A_STEP = 64,
	// More would mostly wait for the part that has to be in order.
	MOST_WORKERS = 16,
	// Of a record with a stack copy. The kernel's unwinder sends less.
	LEAST_SIZE = 512,
};

struct copy {
	struct queued_record item;
	const struct unwind_worker *worker; // NULL if it was left.
	size_t first_frame;
	struct user_stack stack;
};

struct unwind_worker {
	struct sample_rules *rules;
	address_list frames;
};

struct unwind_workers {
	const struct processor_options *options;
	unsigned int most;
	struct unwind_worker *workers[MOST_WORKERS];
	VEC(struct copy) copies;
	size_t next;
};

struct unwind_workers *unwind_workers_create(const struct processor_options *options)
{
	struct unwind_workers *workers = g_new(struct unwind_workers, 1);

	*workers = (struct unwind_workers){ options, MIN(parallel_thread_count(0), MOST_WORKERS) };
	return workers;
}

void unwind_workers_destroy(struct unwind_workers *workers)
{
	for (size_t i = 0; i < MOST_WORKERS && workers->workers[i]; i++) {
		sample_rules_destroy(workers->workers[i]->rules);
		vec_free(&workers->workers[i]->frames);
		g_free(workers->workers[i]);
	}
	vec_free(&workers->copies);
	g_free(workers);
}

static void unwind_copy(const struct unwind_workers *workers, struct unwind_worker *worker,
			struct copy *copy)
{
	const struct processor_options *options = workers->options;
	const struct plan_event *event = &options->plan->events[copy->item.event];
	struct perf_sample sample;

	if (!sample_decode(&event->attr, copy->item.record, &sample) || !sample.stack_dyn_size ||
	    sample.user_regs.abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	const struct space *space =
		tasks_find(options->tasks, sample.pid, sample.tid, sample.time).space;

	// A runtime's frames are matched to the samples in order.
	if (runtimes_known_in(options->runtimes, space) ||
	    sample_rules_apply(worker->rules, RULE_UNWIND | (event->repair_ip ? RULE_REPAIR : 0),
			       &event->attr, space, &sample) == SKID_DROPPED)
		return;
	size_t first = sample_first_user_entry(&sample);

	if (first == sample.chain_count)
		return;
	size_t count = sample.chain_count - first;

	copy->worker = worker;
	copy->first_frame = worker->frames.count;
	copy->stack = (struct user_stack){ space->serial, NULL, count, sample.marks };
	vec_reserve(&worker->frames, count);
	memcpy(worker->frames.items + copy->first_frame, sample.chain + first,
	       count * sizeof(*sample.chain));
	worker->frames.count += count;
}

static void unwind_step(void *context, size_t step, unsigned int worker)
{
	const struct unwind_workers *workers = context;
	size_t end = MIN((step + 1) * COPIES_IN_A_STEP, workers->copies.count);

	for (size_t i = step * COPIES_IN_A_STEP; i < end; i++)
		unwind_copy(workers, workers->workers[worker], &workers->copies.items[i]);
}

static bool is_copy(const struct processor_options *options, const struct queued_record *item)
{
	const struct plan_event *event = &options->plan->events[item->event];

	return event->unwind && !event->waits && item->record->type == PERF_RECORD_SAMPLE &&
	       item->record->size >= LEAST_SIZE;
}

size_t unwind_workers_run(struct unwind_workers *workers, const struct queue *queue)
{
	struct queued_record item;
	size_t seen = 0;

	workers->copies.count = workers->next = 0;
	if (workers->most < 2 || workers->options->options->raw_stacks ||
	    !queue_peek(queue, 2 * COPIES_FOR_A_WORKER - 1, &item))
		return SIZE_MAX;
	for (; seen < MOST_RECORDS && queue_peek(queue, seen, &item); seen++) {
		if (is_copy(workers->options, &item))
			vec_push(&workers->copies, (struct copy){ item });
	}
	unsigned int count =
		(unsigned int)MIN(workers->copies.count / COPIES_FOR_A_WORKER, workers->most);

	if (count < 2) {
		workers->copies.count = 0;
		return seen;
	}
	for (struct unwind_worker **worker = workers->workers; worker < workers->workers + count;
	     worker++) {
		if (!*worker) {
			*worker = g_new0(struct unwind_worker, 1);
			(*worker)->rules = sample_rules_create(&workers->options->to->architecture,
							       workers->options->options->skid);
		}
		(*worker)->frames.count = 0;
	}
	parallel_run(&(struct parallel_job){ (workers->copies.count + COPIES_IN_A_STEP - 1) /
						     COPIES_IN_A_STEP,
					     count, workers, unwind_step });
	return seen;
}

const struct user_stack *unwind_workers_take(struct unwind_workers *workers,
					     const struct queued_record *item)
{
	if (workers->next == workers->copies.count ||
	    workers->copies.items[workers->next].item.record != item->record)
		return NULL;
	struct copy *copy = &workers->copies.items[workers->next++];

	if (!copy->worker)
		return NULL;
	copy->stack.frames = copy->worker->frames.items + copy->first_frame;
	return &copy->stack;
}
