#include "capture/sample_processor.h"

#include "capture/unwind_workers.h"
#include "capture/wait_rules.h"
#include "sample/overtaken.h"
#include "sample/rules.h"

struct sample_processor {
	const struct processor_options *options;
	struct classifier *classifier;
	struct sample_rules *rules;
	struct unwind_workers *workers;
	struct wait_rules *waits;
	uint64_t moved_chain[RECORD_MAX_SIZE / sizeof(uint64_t)];
};

// One sample on its way.
struct taken_sample {
	size_t event;
	const struct plan_event *planned;
	struct task_state task;
	struct note_tallies *tallies;
	struct perf_sample sample;
};

// They remember binaries.
static void create_rules(struct sample_processor *processor)
{
	const struct processor_options *options = processor->options;

	processor->rules = sample_rules_create(&options->to->architecture, options->options->skid);
	processor->workers = unwind_workers_create(options);
}

static void destroy_rules(struct sample_processor *processor)
{
	sample_rules_destroy(processor->rules);
	unwind_workers_destroy(processor->workers);
}

struct sample_processor *sample_processor_create(const struct processor_options *options)
{
	struct sample_processor *processor = g_new0(struct sample_processor, 1);
	const struct perf_event_attr *clock = NULL;

	for (size_t i = 0; i < options->plan->ring_event_count; i++) {
		if (options->plan->events[i].misses_kernel_time)
			clock = &options->plan->events[i].attr;
	}
	processor->options = options;
	processor->classifier = classifier_create(options->to);
	processor->waits =
		wait_rules_create(&options->to->architecture, processor->classifier, clock);
	create_rules(processor);
	return processor;
}

void sample_processor_destroy(struct sample_processor *processor)
{
	wait_rules_destroy(processor->waits);
	classifier_destroy(processor->classifier);
	destroy_rules(processor);
	g_free(processor);
}

static struct execution classify(struct sample_processor *processor,
				 const struct taken_sample *taken)
{
	return classifier_classify(processor->classifier, taken->task.kernel, taken->event,
				   &taken->sample);
}

static void return_if_overtaken(struct sample_processor *processor, struct taken_sample *taken)
{
	struct execution found = { CONTEXT_USER };

	if (sample_cpumode(&taken->sample) == PERF_RECORD_MISC_KERNEL)
		found = classify(processor, taken);
	if (interrupt_shares_take(processor->options->interrupt_shares, &taken->sample, &found))
		overtaken_move(processor->rules->architecture, &taken->planned->attr,
			       &taken->sample, found.own_frames, processor->moved_chain);
}

// The tally that counts the sample as left out, or TALLY_COUNT if it stays.
static enum tally filter(struct sample_processor *processor, struct taken_sample *taken)
{
	const struct capture_options *options = processor->options->options;
	const struct plan_event *event = taken->planned;

	if (event->drop_idle && context_facts_of(&event->attr, &taken->sample, false).idle_task)
		return TALLY_IDLE_REMOVED;
	enum skid_verdict verdict =
		sample_rules_apply(processor->rules, event->repair_ip ? RULE_REPAIR : 0,
				   &event->attr, taken->task.space, &taken->sample);

	if (verdict == SKID_DROPPED)
		return TALLY_SKID_DROPPED;
	if (processor->options->interrupt_shares && interrupt_shares_concern(&event->attr))
		return_if_overtaken(processor, taken);
	if (options->contexts) {
		struct execution found = classify(processor, taken);
		enum context context = found.is_own_softirq && options->keeps_own_softirqs ?
					       CONTEXT_KERNEL :
					       found.context;

		if (!(options->contexts & CONTEXT_BIT(context)))
			return TALLY_CONTEXT_REMOVED + context;
	}
	taken->tallies->counts[TALLY_SKID_MOVED] += verdict == SKID_MOVED;
	return TALLY_COUNT;
}

static void pass_on(struct sample_processor *processor, const struct taken_sample *taken,
		    size_t event, const struct perf_sample *sample)
{
	struct sink *sink = processor->options->sink;

	taken->tallies->counts[TALLY_QUEUE_LOST] +=
		!sink->take_sample(sink, event, sample, &taken->task);
}

static void take_waits(struct sample_processor *processor, struct taken_sample *report)
{
	const struct processor_options *options = processor->options;
	unsigned int kept = options->options->contexts ?: CONTEXTS_ALL;
	struct perf_sample waits[SAMPLES_OF_A_WAIT];

	runtimes_unwind(options->runtimes, processor->rules->unwinder, report->task.space,
			&report->sample);
	size_t count = wait_rules_apply(processor->waits, &report->planned->attr, &report->task,
					&report->sample, waits);

	for (size_t i = 0; i < count; i++) {
		// The estimate has an event of its own, which follows that of the waits.
		size_t own = report->event + !!(waits[i].marks & MARK_KERNEL_TIME);
		const struct recorded_event *to = &options->to->events[own];

		if (own != report->event)
			waits[i].id = to->ids[0];
		if (kept & CONTEXT_BIT(context_facts_of(&to->attr, &waits[i], false).stated))
			pass_on(processor, report, own, &waits[i]);
		else
			report->tallies->counts[TALLY_CONTEXT_REMOVED + CONTEXT_UNKNOWN]++;
	}
}

// False if the sample only served to compare the two unwinders.
static bool unwind(struct sample_processor *processor, const struct user_stack *by_worker,
		   const struct space *space, struct perf_sample *sample)
{
	struct kernel_walk *walk = processor->options->kernel_walk;
	struct runtimes *runtimes = processor->options->runtimes;
	struct unwinder *unwinder = processor->rules->unwinder;

	if (walk && !kernel_walk_check(walk, unwinder, space, sample))
		return false;
	if (!by_worker || runtimes_are_in(runtimes, space) ||
	    !unwind_adopt(unwinder, space, by_worker, sample))
		runtimes_unwind(runtimes, unwinder, space, sample);
	if (walk)
		kernel_walk_learn(walk, space, sample);
	return true;
}

size_t sample_processor_look_ahead(struct sample_processor *processor, const struct queue *queue)
{
	return unwind_workers_run(processor->workers, queue);
}

void sample_processor_forget_thread(struct sample_processor *processor, int32_t tid)
{
	wait_rules_forget_thread(processor->waits, tid);
}

void sample_processor_forget_binaries(struct sample_processor *processor)
{
	destroy_rules(processor);
	create_rules(processor);
	if (processor->options->runtimes)
		runtimes_forget_binaries(processor->options->runtimes);
}

void sample_processor_take(struct sample_processor *processor, const struct queued_record *item,
			   struct note_tallies *tallies)
{
	const struct capture_options *options = processor->options->options;
	const struct plan_event *event = &processor->options->plan->events[item->event];
	const struct user_stack *by_worker = unwind_workers_take(processor->workers, item);
	struct taken_sample taken; // Too large to zero for each sample.
	struct perf_sample *sample = &taken.sample;

	if (!sample_decode(&event->attr, item->record, sample)) {
		tallies->counts[TALLY_QUEUE_LOST]++;
		return;
	}
	if (event->timer_count || event->samples_through_bpf)
		sample->period = event_clock_period(&event->attr);
	taken.event = item->event;
	taken.planned = event;
	taken.task = tasks_find(processor->options->tasks, sample->pid, sample->tid, sample->time);
	taken.tallies = tallies;
	if (event->waits) {
		take_waits(processor, &taken);
		return;
	}
	if (event->misses_kernel_time)
		wait_rules_count_running(processor->waits, sample);
	enum tally removed = filter(processor, &taken);

	if (removed != TALLY_COUNT) {
		tallies->counts[removed]++;
		return;
	}
	if (event->unwind && options->raw_stacks)
		sample->chain_count = sample_entries_before_user(sample);
	else if (event->unwind && !unwind(processor, by_worker, taken.task.space, sample))
		return;
	else if (!event->unwind && event->callchain_is_internal &&
		 event->attr.exclude_callchain_kernel)
		sample->chain_count = 0;

	if (options->request.waits == WAITS_POLLED)
		wait_rules_lend_stack(processor->waits, sample);
	pass_on(processor, &taken, item->event, sample);
}
