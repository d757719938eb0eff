#include "capture/wait_rules.h"

#include <math.h>

#include "binary/binary.h"
#include "binary/runtime_frames.h"
#include "host/bpf/waits_layout.h"
#include "sample/fold.h"
#include "sample/wait.h"

enum {
	MOST_WAKERS = 65536, // Those whose wait's report was lost would otherwise stay for ever.
	ENDED_THREADS = 4096,
	DEVIATIONS_BEYOND_CHANCE = 4,
};

struct running_account {
	int64_t unsampled_ns;		      // A thread's running time, less that of its samples.
	int64_t short_ns, short_unsampled_ns; // Of its short turns, since the last estimate.
};

struct lent_stack {
	struct perf_sample sample;
	uint64_t chain[];
};

struct wait_rules {
	const struct architecture *architecture;
	struct classifier *classifier;
	GHashTable *wakers;	 // struct wait_details, by key.
	GHashTable *lent_stacks; // By thread.
	GHashTable *accounts;	 // By thread.
	int64_t clock_period;	 // 0 if nothing is estimated.
	// The poller may report a thread after its end, so the latest are remembered.
	int32_t ended[ENDED_THREADS];
	size_t ended_count;
	struct wait_details details;
	address_list chain;
};

struct wait_rules *wait_rules_create(const struct architecture *architecture,
				     struct classifier *classifier,
				     const struct perf_event_attr *clock)
{
	struct wait_rules *rules = g_new(struct wait_rules, 1);

	*rules = (struct wait_rules){ architecture, classifier,
				      g_hash_table_new_full(NULL, NULL, NULL, g_free),
				      g_hash_table_new_full(NULL, NULL, NULL, g_free),
				      g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	rules->clock_period = clock ? (int64_t)event_clock_period(clock) : 0;
	return rules;
}

void wait_rules_destroy(struct wait_rules *rules)
{
	g_hash_table_unref(rules->wakers);
	g_hash_table_unref(rules->lent_stacks);
	g_hash_table_unref(rules->accounts);
	vec_free(&rules->chain);
	g_free(rules);
}

void wait_rules_lend_stack(struct wait_rules *rules, const struct perf_sample *sample)
{
	struct lent_stack *lent = g_malloc(sizeof(*lent) + sample->chain_count * sizeof(uint64_t));

	lent->sample =
		(struct perf_sample){ sample->misc, sample->marks, .ip = sample->ip,
				      .chain_count = sample->chain_count, .chain = lent->chain };
	for (size_t i = 0; i < sample->chain_count; i++)
		lent->chain[i] = sample->chain[i];
	g_hash_table_insert(rules->lent_stacks, GINT_TO_POINTER(sample->tid), lent);
}

static struct running_account *account_of(struct wait_rules *rules, int32_t tid)
{
	struct running_account *account =
		g_hash_table_lookup(rules->accounts, GINT_TO_POINTER(tid));

	if (!account)
		g_hash_table_insert(rules->accounts, GINT_TO_POINTER(tid),
				    account = g_new0(struct running_account, 1));
	return account;
}

void wait_rules_count_running(struct wait_rules *rules, const struct perf_sample *sample)
{
	account_of(rules, sample->tid)->unsampled_ns -= (int64_t)sample->period;
}

// The ticks of the thread's own clock that fell in the kernel. What is less than a period may yet
// end in a sample.
static int64_t take_missed_ticks(struct running_account *account, int64_t period)
{
	int64_t missed = MAX(account->unsampled_ns, 0) / period * period;

	account->unsampled_ns -= missed;
	return missed;
}

// The CPUs' timers hit short turns by chance, so only what chance cannot explain is missing.
static int64_t take_missed_turns(struct running_account *account, int64_t period,
				 const struct wait_report *report)
{
	if (report->ran_ns <= report->turns * (uint64_t)WAITS_LONGEST_WAY_NS) {
		account->short_ns += (int64_t)report->ran_ns;
		account->short_unsampled_ns += account->unsampled_ns;
	}
	int64_t missed = account->short_unsampled_ns;

	account->unsampled_ns = 0;
	if ((double)missed <=
	    DEVIATIONS_BEYOND_CHANCE * sqrt((double)account->short_ns * (double)period))
		return 0;
	account->short_ns = account->short_unsampled_ns = 0;
	return missed;
}

static uint64_t take_kernel_time(struct wait_rules *rules, int32_t tid, bool is_polled,
				 const struct wait_report *report)
{
	// The report of an open wait tells nothing of the thread's turns.
	if (!rules->clock_period || !(is_polled || report->turns))
		return 0;
	struct running_account *account = account_of(rules, tid);

	account->unsampled_ns += (int64_t)report->ran_ns;
	return (uint64_t)(is_polled ? take_missed_ticks(account, rules->clock_period) :
				      take_missed_turns(account, rules->clock_period, report));
}

void wait_rules_forget_thread(struct wait_rules *rules, int32_t tid)
{
	int32_t *oldest = &rules->ended[rules->ended_count++ % ENDED_THREADS];

	g_hash_table_remove(rules->accounts, GINT_TO_POINTER(*oldest));
	g_hash_table_remove(rules->lent_stacks, GINT_TO_POINTER(*oldest));
	*oldest = tid;
	g_hash_table_remove(rules->lent_stacks, GINT_TO_POINTER(tid));
}

static uint64_t address_in_program(const struct space *space, const struct chain *chain)
{
	for (size_t i = 0; i < chain->user_count; i++) {
		uint64_t address = chain->user[i] - (i > 0);
		const struct mapping *mapping = space_find(space, address);
		if (is_runtime_address(address))
			return address;

		if (!mapping)
			break;
		if (!is_c_library(binary_short_name(mapping->binary)))
			return address;
	}
	return 0;
}

static void note_waker(struct wait_rules *rules, const struct perf_event_attr *attr,
		       const struct task_state *task, const struct perf_sample *sample,
		       const struct wait_report *report)
{
	struct wait_details *waker = g_new0(struct wait_details, 1);
	struct chain chain;
	size_t count;

	chain_split(rules->architecture, attr, sample, false, &chain);
	const struct kernel_frame *frames =
		classifier_frames(rules->classifier, task->kernel, &chain, &count);
	struct execution found =
		context_classify(context_facts_of(attr, sample, true), frames, count);

	if (found.irq) {
		g_snprintf(waker->waker, sizeof(waker->waker), "[%s:%.*s]",
			   context_name(found.context),
			   (int)MIN(found.irq_size, sizeof(waker->waker) - sizeof("[hardirq:]")),
			   found.irq);
	} else {
		if (sample->marks & MARK_RUNTIME_FRAMES)
			chain_fold_interpreter(&chain, task->space, &rules->chain);
		*waker = (struct wait_details){ 0, address_in_program(task->space, &chain),
						sample->pid, sample->tid };
		memcpy(waker->waker, report->comm, sizeof(report->comm));
	}
	if (g_hash_table_size(rules->wakers) >= MOST_WAKERS)
		g_hash_table_remove_all(rules->wakers);
	g_hash_table_insert(rules->wakers, GUINT_TO_POINTER(report->key), waker);
}

// Leaves out the scheduler's frames, and returns the reason that the kernel's frames give.
static enum wait_reason trim_stack(struct wait_rules *rules, const struct perf_event_attr *attr,
				   const struct task_state *task, struct perf_sample *sample)
{
	struct chain chain;
	size_t count;

	chain_split(rules->architecture, attr, sample, false, &chain);
	const struct kernel_frame *frames =
		classifier_frames(rules->classifier, task->kernel, &chain, &count);
	size_t dropped =
		MIN(wait_frames_of_scheduler(frames, count), count - (count && !chain.user_count));

	if (!dropped)
		return wait_reason_of(frames, count);
	rules->chain.count = 0;
	if (dropped < count)
		vec_push(&rules->chain, PERF_CONTEXT_KERNEL);
	// A leaf is named by its own address, and a caller by the one before.
	for (size_t i = dropped; i < count; i++)
		vec_push(&rules->chain, chain.kernel[i - 1] - (i == dropped));
	if (chain.user_count)
		vec_push(&rules->chain, PERF_CONTEXT_USER);
	for (size_t i = 0; i < chain.user_count; i++)
		vec_push(&rules->chain, chain.user[i]);
	sample->chain = rules->chain.items;
	sample->chain_count = rules->chain.count;
	sample->ip = sample->chain[1];
	sample->misc = dropped < count ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	return wait_reason_of(frames, count);
}

static void borrow_stack(struct wait_rules *rules, struct perf_sample *sample)
{
	const struct lent_stack *lent =
		g_hash_table_lookup(rules->lent_stacks, GINT_TO_POINTER(sample->tid));

	if (!lent)
		return;
	sample->misc = lent->sample.misc;
	sample->marks = lent->sample.marks;
	sample->ip = lent->sample.ip;
	sample->chain = lent->sample.chain;
	sample->chain_count = lent->sample.chain_count;
}

size_t wait_rules_apply(struct wait_rules *rules, const struct perf_event_attr *attr,
			const struct task_state *task, const struct perf_sample *sample,
			struct perf_sample ret[SAMPLES_OF_A_WAIT])
{
	struct wait_report report = { 0 };
	struct perf_sample wait = *sample;
	bool is_polled = attr->exclude_kernel;
	size_t count = 0;

	memcpy(&report, sample->raw, MIN(sample->raw_size, sizeof(report)));
	if (report.is_waker) {
		note_waker(rules, attr, task, sample, &report);
		return 0;
	}
	const struct wait_details *waker =
		report.has_waker ?
			g_hash_table_lookup(rules->wakers, GUINT_TO_POINTER(report.key)) :
			NULL;

	rules->details = waker ? *waker : (struct wait_details){ 0 };
	g_hash_table_remove(rules->wakers, GUINT_TO_POINTER(report.key));
	rules->details.ended_ago_ns = report.woken_ago_ns;
	rules->details.reason = trim_stack(rules, attr, task, &wait) ?: report.reason;
	if (report.borrows_stack)
		borrow_stack(rules, &wait);
	else if (is_polled && (report.blocked_ns || wait.ip))
		wait_rules_lend_stack(rules, &wait);
	if (report.blocked_ns) {
		ret[count] = wait;
		ret[count].wait = &rules->details;
		ret[count++].period = report.blocked_ns;
	}
	if (report.runnable_ns) {
		ret[count] = wait;
		ret[count].marks |= MARK_RUNNABLE;
		ret[count++].period = report.runnable_ns;
	}
	wait.period = take_kernel_time(rules, wait.tid, is_polled, &report);
	wait.marks |= MARK_KERNEL_TIME;
	if (wait.period)
		ret[count++] = wait;
	return count;
}
