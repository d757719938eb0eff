#include "count/interrupt_probe.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/io.h"
#include "host/process/limits.h"
#include "query/statistics/statistics.h"

enum {
	// A step is some rounds of work and a read of the counters. A round takes a microsecond or
	// more, so that most interrupts find the probe in user mode.
	WORK_PER_ROUND = 1000,
	// Quiet steps of one round and of this many tell the cost of a round from that of a read.
	LONG_STEP_ROUNDS = 3,
	// The first system call after an interrupt finds the predictors cold, and would add a tenth
	// to its cost. A step that was hit therefore works on, and a flood's interrupts share one.
	DISTURBED_ROUNDS = 32,
	// Only after this many long steps is a round known well enough to take off so many.
	FEWEST_LONG_STEPS = 32,
	QUIET_STEPS_KEPT = 4096,
	PROVOCATION_GAP_NS = 30000,
};

struct probe {
	const struct accounting *accounting;
	const struct probe_request *request;
	const volatile struct accounting_sums *sums;
	probe_hit_list hits;
	atomic_bool finished;

	const struct opened_plan *opened;
	size_t counter_count;
	struct probed_counter {
		const struct descriptor *descriptor;
		unsigned int value;
		double_list short_steps, long_steps; // What the quiet ones cost.
	} counters[ACCOUNTING_MAX_COUNTERS];
};

struct reading {
	struct event_count counts[ACCOUNTING_MAX_COUNTERS];
};

// Changes with every interrupt and softirq.
static inline uint64_t disturbance(const struct probe *probe)
{
	return probe->sums->values[ACCOUNTING_CLOCK].bracketed;
}

// An interrupt leaves caches and predictors cold, and whatever the probe then has to fetch would be
// taken for the interrupt's cost: on x86, clock_gettime() in this place reads 5% too much.
static inline uint64_t ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return clock_ns(CLOCK_MONOTONIC);
#endif
}

// Copies the sums, and tells whether they are still those that went with `seen`.
// Two copies must enclose all readings of a gap: another task can take the CPU without any
// interrupt, and only the sums show that it did.
static bool copy_sums(const struct probe *probe, uint64_t seen, struct accounting_sums *ret)
{
	*ret = *probe->sums;
	return disturbance(probe) == seen;
}

static bool describe_gap(const struct accounting_sums *before, const struct accounting_sums *after,
			 struct probe_hit *ret)
{
	uint64_t interrupts = after->interrupts - before->interrupts;

	*ret = (struct probe_hit){ .source = after->last_source, .interrupts = interrupts };
	return interrupts && after->switches == before->switches &&
	       after->source_sum - before->source_sum == interrupts * after->last_source;
}

static double charged(const struct accounting_sums *before, const struct accounting_sums *after,
		      unsigned int value)
{
	return (double)(after->values[value].bracketed - before->values[value].bracketed);
}

static uint64_t progress(const struct probe *probe, const struct probe_hit *hit)
{
	enum accounting_source wanted = probe->request->source;

	return wanted == ACCOUNTING_SOURCES || wanted == hit->source ? hit->interrupts : 0;
}

static double nanoseconds_per_tick(void)
{
	enum {
		SPAN_NS = 50000,
		ATTEMPTS = 5
	};
	double rates[ATTEMPTS];

	for (int i = 0; i < ATTEMPTS; i++) {
		uint64_t start = clock_ns(CLOCK_MONOTONIC), first = ticks(), now;

		do
			now = clock_ns(CLOCK_MONOTONIC);
		while (now - start < SPAN_NS);
		rates[i] = (double)(now - start) / (double)(ticks() - first);
	}
	return quantile(rates, ATTEMPTS, 0.5);
}

static void probe_clock(struct probe *probe)
{
	double tick = nanoseconds_per_tick();
	uint64_t end = ticks() + (uint64_t)((double)probe->request->nanoseconds / tick), found = 0;

	while (found < probe->request->interrupts && ticks() < end) {
		struct accounting_sums before, after;
		struct probe_hit hit;
		uint64_t quiet = disturbance(probe), now, previous, seen, resumed;

		if (!copy_sums(probe, quiet, &before))
			continue;
		now = ticks();
		if (disturbance(probe) != quiet)
			continue;
		do {
			previous = now;
			now = ticks();
			seen = disturbance(probe);
		} while (seen == quiet && now < end);
		resumed = ticks();
		if (!copy_sums(probe, seen, &after) || !describe_gap(&before, &after, &hit))
			continue;
		// The interrupt came either before or after `now`; the other step is a quiet one.
		hit.cost = (double)(MAX(now - previous, resumed - now) -
				    MIN(now - previous, resumed - now));
		hit.cost = hit.cost * tick - charged(&before, &after, ACCOUNTING_CLOCK);
		vec_push(&probe->hits, hit);
		found += progress(probe, &hit);
	}
}

static void work_one_round(void)
{
	uint64_t state = 1;

	for (int i = 0; i < WORK_PER_ROUND; i++) {
		state *= 0x9e3779b97f4a7c15u; // Waits for itself, and so keeps a steady pace.
		__asm__ volatile("" : "+r"(state));
	}
}

static void read_counters(const struct probe *probe, struct reading *ret)
{
	for (size_t i = 0; i < probe->counter_count; i++)
		if (opened_plan_read(probe->opened, probe->counters[i].descriptor, &ret->counts[i]))
			ret->counts[i] = (struct event_count){ 0 };
}

// False if the counter was off the PMU for part of the time.
static bool increase(const struct event_count *from, const struct event_count *to, double *ret)
{
	*ret = (double)(to->value - from->value);
	return from->enabled && to->enabled > from->enabled &&
	       to->running - from->running == to->enabled - from->enabled;
}

// Returns the rounds that it took.
static unsigned int step(const struct probe *probe, uint64_t seen, unsigned int rounds,
			 struct reading *ret)
{
	bool knows_round = probe->counters[0].long_steps.count >= FEWEST_LONG_STEPS;
	unsigned int done = 0;

	for (; done < rounds; done++) {
		work_one_round();
		if (disturbance(probe) != seen && knows_round)
			rounds = DISTURBED_ROUNDS;
	}
	read_counters(probe, ret);
	return done;
}

// Steps are kept in the middle of a measurement, where the system calls and page faults of a
// growing array would be billed to the next interrupt.
static double_list room_for_quiet_steps(void)
{
	double_list steps = { 0 };

	vec_extend_to(&steps, QUIET_STEPS_KEPT);
	steps.count = 0;
	return steps;
}

static void keep_quiet_step(struct probe *probe, unsigned int rounds, const struct reading *from,
			    const struct reading *to)
{
	for (size_t i = 0; i < probe->counter_count; i++) {
		struct probed_counter *counter = &probe->counters[i];
		double_list *steps = rounds == 1 ? &counter->short_steps : &counter->long_steps;
		double cost;

		if (steps->count < QUIET_STEPS_KEPT &&
		    increase(&from->counts[i], &to->counts[i], &cost))
			vec_push(steps, cost);
	}
}

// Steps until an interrupt has come and gone. `from` and `to` then enclose it.
static struct probe_work step_over_interrupt(struct probe *probe, uint64_t *seen, uint64_t end,
					     struct reading *from, struct reading *to)
{
	struct probe_work done = { 0 };
	unsigned int rounds = 1;

	while (clock_ns(CLOCK_MONOTONIC) < end) {
		done.rounds += step(probe, *seen, rounds, to);
		done.steps++;
		if (disturbance(probe) != *seen) {
			*seen = disturbance(probe);
			rounds = 1;
		} else if (done.steps > 1) {
			return done;
		} else {
			keep_quiet_step(probe, rounds, from, to);
			*from = *to;
			done = (struct probe_work){ 0 };
			rounds = rounds == 1 ? LONG_STEP_ROUNDS : 1;
		}
	}
	return (struct probe_work){ 0 };
}

static double median_of(const double_list *values)
{
	return quantile((const double *)values->items, values->count, 0.5);
}

static void subtract_own_work(struct probe *probe, const struct probed_counter *counter)
{
	double short_step = median_of(&counter->short_steps);
	double round = (median_of(&counter->long_steps) - short_step) / (LONG_STEP_ROUNDS - 1);

	for (guint i = probe->hits.count; i-- > 0;) {
		struct probe_hit *hit = &probe->hits.items[i];

		if (hit->value != counter->value)
			continue;
		hit->cost -=
			short_step * hit->work.steps + round * (hit->work.rounds - hit->work.steps);
		if (!counter->short_steps.count || (hit->work.rounds > hit->work.steps &&
						    counter->long_steps.count < FEWEST_LONG_STEPS))
			*hit = probe->hits.items[--probe->hits.count];
	}
}

static void probe_counters(struct probe *probe)
{
	uint64_t end = clock_ns(CLOCK_MONOTONIC) + probe->request->nanoseconds, found = 0;

	while (found < probe->request->interrupts && clock_ns(CLOCK_MONOTONIC) < end) {
		struct accounting_sums before, after;
		struct reading from, to;
		struct probe_hit hit;
		uint64_t seen = disturbance(probe);
		struct probe_work done;

		if (!copy_sums(probe, seen, &before))
			continue;
		read_counters(probe, &from);
		if (disturbance(probe) != seen)
			continue;
		done = step_over_interrupt(probe, &seen, end, &from, &to);
		if (!done.steps || !copy_sums(probe, seen, &after) ||
		    !describe_gap(&before, &after, &hit))
			continue;
		hit.work = done;
		for (size_t i = 0; i < probe->counter_count; i++) {
			if (!increase(&from.counts[i], &to.counts[i], &hit.cost))
				continue;
			hit.value = probe->counters[i].value;
			hit.cost -= charged(&before, &after, hit.value);
			vec_push(&probe->hits, hit);
		}
		found += progress(probe, &hit);
	}
	for (size_t i = 0; i < probe->counter_count; i++)
		subtract_own_work(probe, &probe->counters[i]);
}

// A tracepoint or a user-level counter would take the yield's own events for the preemption's.
static bool counts_switching(const struct probe *probe, const struct probed_counter *counter)
{
	const struct perf_event_attr *attr =
		&probe->opened->plan->events[counter->descriptor->event].attr;

	return attr->type != PERF_TYPE_TRACEPOINT && !attr->exclude_kernel;
}

static void keep_switch(struct probe *probe, const struct accounting_sums *before,
			const struct accounting_sums *after, unsigned int value)
{
	struct probe_hit hit = {
		.source = SOURCE_PREEMPTION,
		.value = value,
		.interrupts = 1,
		.cost = (double)(after->values[value].raw - before->values[value].raw),
	};

	// A counter that did not move may have been off the PMU.
	if (hit.cost > 0)
		vec_push(&probe->hits, hit);
}

// The accounting charges a task from switch to switch, so one that does nothing but yield is billed
// for just coming and going. Its caches are warm: a real preemption costs at least this.
static void probe_switches(struct probe *probe)
{
	uint64_t end = clock_ns(CLOCK_MONOTONIC) + probe->request->nanoseconds, found = 0;
	struct accounting_sums before = *probe->sums;
	bool just_switched = false;

	while (found < probe->request->interrupts && clock_ns(CLOCK_MONOTONIC) < end) {
		struct accounting_sums after;

		sched_yield();
		after = *probe->sums;
		if (just_switched && after.switches == before.switches + 1 &&
		    charged(&before, &after, ACCOUNTING_CLOCK) == 0) {
			keep_switch(probe, &before, &after, ACCOUNTING_CLOCK);
			for (size_t i = 0; i < probe->counter_count; i++)
				if (counts_switching(probe, &probe->counters[i]))
					keep_switch(probe, &before, &after,
						    probe->counters[i].value);
			found++;
		}
		just_switched = after.switches != before.switches;
		before = after;
	}
}

static void *yield_back(void *argument)
{
	const struct probe *probe = argument;

	while (!probe->finished)
		sched_yield();
	return NULL;
}

static void *spin(void *argument)
{
	struct probe *probe = argument;
	AUTO(error_freep) struct error *err = accounting_become_probe(probe->accounting);

	if (err)
		return NULL;
	if (probe->request->source == SOURCE_PREEMPTION) {
		probe_switches(probe);
		return NULL;
	}
	probe_clock(probe);
	if (probe->counter_count)
		probe_counters(probe);
	return NULL;
}

static void *provoke(void *argument)
{
	struct probe *probe = argument;
	AUTO(error_freep) struct error *err = NULL;

	while (!probe->finished &&
	       !(err = accounting_settle(probe->accounting, probe->request->cpu))) {
		// Sleeping would take far longer than asked.
		for (uint64_t next = clock_ns(CLOCK_MONOTONIC) +
				     PROVOCATION_GAP_NS * (1 + probe->counter_count);
		     clock_ns(CLOCK_MONOTONIC) < next;)
			;
	}
	return NULL;
}

struct launch {
	void *(*work)(void *);
	struct probe *probe;
	int cpu;
	bool is_placed;
	sem_t has_tried;
};

static void *move_and_work(void *argument)
{
	struct launch *launch = argument;
	void *(*work)(void *) = launch->work;
	struct probe *probe = launch->probe;
	bool is_placed = launch->is_placed = thread_keep_on_cpu(0, launch->cpu);

	sem_post(&launch->has_tried);
	return is_placed ? work(probe) : NULL;
}

static bool start_on_cpu(pthread_t *thread, int cpu, void *(*work)(void *), struct probe *probe)
{
	struct launch launch = { work, probe, cpu };

	sem_init(&launch.has_tried, 0, 0);
	if (!pthread_create(thread, NULL, move_and_work, &launch)) {
		TEMP_FAILURE_RETRY(sem_wait(&launch.has_tried));
		if (!launch.is_placed)
			pthread_join(*thread, NULL);
	}
	sem_destroy(&launch.has_tried);
	return launch.is_placed;
}

probe_hit_list probe_interrupts(const struct accounting *accounting,
				const struct probed_counters *counters,
				const struct probe_request *request)
{
	struct probe probe = {
		.accounting = accounting,
		.request = request,
		.sums = &accounting_row(accounting, ACCOUNT_PROBE, request->cpu)->sums,
		.opened = counters->opened,
	};
	pthread_t spinner, provoker;
	bool provoking;

	for (size_t i = 0; probe.opened && i < probe.opened->count; i++) {
		const struct descriptor *descriptor = &probe.opened->descriptors[i];

		if (descriptor->cpu == request->cpu)
			probe.counters[probe.counter_count++] = (struct probed_counter){
				.descriptor = descriptor,
				.value = counters->value_of_event[descriptor->event],
				.short_steps = room_for_quiet_steps(),
				.long_steps = room_for_quiet_steps(),
			};
	}
	provoking =
		request->provoke &&
		start_on_cpu(&provoker, request->provoking_cpu,
			     request->source == SOURCE_PREEMPTION ? yield_back : provoke, &probe);
	if (provoking == request->provoke && start_on_cpu(&spinner, request->cpu, spin, &probe))
		pthread_join(spinner, NULL);
	probe.finished = true;
	if (provoking)
		pthread_join(provoker, NULL);
	for (size_t i = 0; i < probe.counter_count; i++) {
		vec_free(&probe.counters[i].short_steps);
		vec_free(&probe.counters[i].long_steps);
	}
	return probe.hits;
}
