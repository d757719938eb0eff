#include "capture/sample_rules.h"

#include "capture/unwind_workers.h"
#include "capture/wait_rules.h"
#include "sample/overtaken.h"
#include "sample/repair/repair.h"
#include "unwind/unwind.h"

struct sample_rules {
	struct processor_options options;
	const struct architecture *architecture;
	const struct tasks *tasks;
	struct classifier *classifier;
	struct repairer *repairer;
	struct unwinder *unwinder;
	struct unwind_workers *workers;
	struct wait_rules *waits;

	struct skid_scratch skid;
	uint64_t moved_chain[RECORD_MAX_SIZE / sizeof(uint64_t)];
	uint64_t record[RECORD_MAX_SIZE / sizeof(uint64_t)];
};

struct sample_rules *sample_rules_create(const struct processor_options *options,
					 const struct tasks *tasks)
{
	struct sample_rules *rules = g_new0(struct sample_rules, 1);
	const struct perf_event_attr *clock = NULL;

	for (size_t i = 0; i < options->plan->ring_event_count; i++) {
		if (options->plan->events[i].misses_kernel_time)
			clock = &options->plan->events[i].attr;
	}
	rules->options = *options;
	rules->architecture = &options->to->architecture;
	rules->tasks = tasks;
	rules->classifier = classifier_create(options->to);
	rules->repairer = repairer_create(rules->architecture);
	rules->unwinder = unwinder_create(rules->architecture);
	rules->workers = unwind_workers_create(&rules->options, tasks);
	rules->waits = wait_rules_create(rules->architecture, rules->classifier, clock);
	return rules;
}

void sample_rules_destroy(struct sample_rules *rules)
{
	wait_rules_destroy(rules->waits);
	classifier_destroy(rules->classifier);
	repairer_destroy(rules->repairer);
	unwinder_destroy(rules->unwinder);
	unwind_workers_destroy(rules->workers);
	g_free(rules);
}

static struct task_state task_of(const struct sample_rules *rules, const struct perf_sample *sample)
{
	return tasks_find(rules->tasks, sample->pid, sample->tid, sample->time);
}

static struct execution classify(struct sample_rules *rules, const struct plan_event *event,
				 const struct perf_sample *sample)
{
	return classifier_classify(rules->classifier, task_of(rules, sample).kernel,
				   (size_t)(event - rules->options.plan->events), sample);
}

static void return_if_overtaken(struct sample_rules *rules, const struct plan_event *event,
				struct perf_sample *sample)
{
	struct execution found = { CONTEXT_USER };

	if (sample_cpumode(sample) == PERF_RECORD_MISC_KERNEL)
		found = classify(rules, event, sample);
	if (interrupt_shares_take(rules->options.interrupt_shares, sample, &found))
		overtaken_move(rules->architecture, &event->attr, sample, found.own_frames,
			       rules->moved_chain);
}

// The tally that counts the sample as left out, or TALLY_COUNT if it stays.
static enum tally filter(struct sample_rules *rules, const struct plan_event *event,
			 struct perf_sample *sample, struct note_tallies *tallies)
{
	const struct capture_options *options = rules->options.options;

	if (event->drop_idle && context_facts_of(&event->attr, sample, false).idle_task)
		return TALLY_IDLE_REMOVED;

	enum skid_verdict verdict = skid_concerns(&event->attr) ?
					    skid_apply(options->skid, rules->architecture,
						       &event->attr, sample, &rules->skid) :
					    SKID_UNTOUCHED;
	if (verdict == SKID_DROPPED)
		return TALLY_SKID_DROPPED;
	if (rules->options.interrupt_shares && event_counts_time(&event->attr) &&
	    !skid_concerns(&event->attr))
		return_if_overtaken(rules, event, sample);
	if (options->contexts) {
		struct execution found = classify(rules, event, sample);
		enum context context = found.is_own_softirq && options->keeps_own_softirqs ?
					       CONTEXT_KERNEL :
					       found.context;

		if (!(options->contexts & CONTEXT_BIT(context)))
			return TALLY_CONTEXT_REMOVED + context;
	}
	tallies->counts[TALLY_SKID_MOVED] += verdict == SKID_MOVED;
	return TALLY_COUNT;
}

static void append(struct sample_rules *rules, size_t event, const struct perf_sample *sample,
		   struct note_tallies *tallies, GByteArray *out)
{
	size_t size = sample_encode(&rules->options.to->events[event].attr, sample, rules->record);

	g_byte_array_append(out, (const void *)rules->record, (guint)size);
	tallies->counts[TALLY_QUEUE_LOST] += !size; // It has outgrown what a record can hold.
}

static void append_waits(struct sample_rules *rules, size_t event, struct perf_sample *report,
			 struct note_tallies *tallies, GByteArray *out)
{
	unsigned int kept = rules->options.options->contexts ?: CONTEXTS_ALL;
	struct task_state task = task_of(rules, report);
	struct perf_sample waits[SAMPLES_OF_A_WAIT];

	runtimes_unwind(rules->options.runtimes, rules->unwinder, task.space, report);
	size_t count = wait_rules_apply(rules->waits, &rules->options.plan->events[event].attr,
					&task, report, waits);

	for (size_t i = 0; i < count; i++) {
		// The estimate has an event of its own, which follows that of the waits.
		size_t own = event + !!(waits[i].marks & MARK_KERNEL_TIME);
		const struct recorded_event *to = &rules->options.to->events[own];

		if (own != event)
			waits[i].id = to->ids[0];
		if (kept & CONTEXT_BIT(context_facts_of(&to->attr, &waits[i], false).stated))
			append(rules, own, &waits[i], tallies, out);
		else
			tallies->counts[TALLY_CONTEXT_REMOVED + CONTEXT_UNKNOWN]++;
	}
}

// False if the sample only served to compare the two unwinders.
static bool unwind(struct sample_rules *rules, const struct user_stack *by_worker,
		   struct perf_sample *sample)
{
	const struct space *space = task_of(rules, sample).space;
	struct kernel_walk *walk = rules->options.kernel_walk;

	if (walk && !kernel_walk_check(walk, rules->unwinder, space, sample))
		return false;
	if (!by_worker || runtimes_are_in(rules->options.runtimes, space) ||
	    !unwind_adopt(rules->unwinder, space, by_worker, sample))
		runtimes_unwind(rules->options.runtimes, rules->unwinder, space, sample);
	if (walk)
		kernel_walk_learn(walk, space, sample);
	return true;
}

size_t sample_rules_look_ahead(struct sample_rules *rules, const struct queue *queue)
{
	return unwind_workers_run(rules->workers, queue);
}

void sample_rules_forget_thread(struct sample_rules *rules, int32_t tid)
{
	wait_rules_forget_thread(rules->waits, tid);
}

void sample_rules_forget_binaries(struct sample_rules *rules)
{
	repairer_destroy(rules->repairer);
	unwinder_destroy(rules->unwinder);
	unwind_workers_destroy(rules->workers);
	rules->workers = unwind_workers_create(&rules->options, rules->tasks);
	rules->repairer = repairer_create(rules->architecture);
	rules->unwinder = unwinder_create(rules->architecture);
	if (rules->options.runtimes)
		runtimes_forget_binaries(rules->options.runtimes);
}

void sample_rules_apply(struct sample_rules *rules, const struct queued_record *item,
			struct note_tallies *tallies, GByteArray *out)
{
	const struct plan_event *event = &rules->options.plan->events[item->event];
	const struct user_stack *by_worker = unwind_workers_take(rules->workers, item);
	struct perf_sample sample;
	bool is_whole = sample_decode(&event->attr, item->record, &sample);

	if (is_whole && event->waits) {
		append_waits(rules, item->event, &sample, tallies, out);
		return;
	}
	if (is_whole && event->misses_kernel_time)
		wait_rules_count_running(rules->waits, &sample);
	enum tally removed = is_whole ? filter(rules, event, &sample, tallies) : TALLY_QUEUE_LOST;

	if (removed != TALLY_COUNT) {
		tallies->counts[removed]++;
		return;
	}
	if (event->repair_ip)
		repair_apply(rules->repairer, &event->attr, task_of(rules, &sample).space, &sample);
	if (event->unwind && rules->options.options->raw_stacks)
		sample.chain_count = sample_entries_before_user(&sample);
	else if (event->unwind && !unwind(rules, by_worker, &sample))
		return;
	else if (!event->unwind && event->callchain_is_internal &&
		 event->attr.exclude_callchain_kernel)
		sample.chain_count = 0;

	if (rules->options.options->request.waits == WAITS_POLLED)
		wait_rules_lend_stack(rules->waits, &sample);
	append(rules, item->event, &sample, tallies, out);
}
