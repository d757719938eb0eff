#include "capture/interrupt_shares.h"

#include <math.h>

#include "base/io.h"
#include "capture/softirq_history.h"
#include "count/calibration.h"
#include "host/process/proc.h"
#include "perfdata/event.h"
#include "sample/skid/skid.h"

enum {
	// A CPU is timed once this many of so many samples were late.
	LATE_TO_START = 16,
	SAMPLES_TO_START = 256,
	INTERVALS_KEPT = 64,
	// In samples. Interrupts come in bursts, and their samples need not fall in the same
	// interval.
	MOST_CREDIT = 128,
	FIRST_PROBED_INTERRUPTS = 4000, // Among so many are a few ticks.
	PROBED_INTERRUPTS = 400,
	// With fewer, the flood was over before the timing began, and what it cost is not known.
	FEWEST_INTERRUPTS_TO_PRICE = 200,
	// The kernel's counts take longer to read with more CPUs, and are then read less often.
	COUNTING_GAP_PER_READ = 400,
};

#define SHORTEST_INTERVAL_NS (10 * NSEC_PER_MSEC)
#define FIRST_PROBE_NS (100 * NSEC_PER_MSEC)
#define PROBE_NS (10 * NSEC_PER_MSEC)
// The cost of an interrupt drifts.
#define PROBE_GAP_NS (500 * NSEC_PER_MSEC)
#define MOST_WITHOUT_COST 0.1

// What interrupts and tasks have used of one CPU, since the accounting began.
struct cpu_totals {
	double busy_ns, softirq_ns, softirqs;
	double counts[SOURCE_PREEMPTION], timed_ns[SOURCE_PREEMPTION];
};

// Between two totals. No sample can show the timer itself, so its time is in neither of the first
// two.
struct cpu_costs {
	double interrupts_ns; // NAN where it is not known.
	double busy_ns;
	double interrupt_count;
	double each_timer_ns;
};

struct timed_cpu {
	// Samples are some way behind, so those up to `since` have only softirq counts to go by.
	uint64_t since;
	double ns_per_softirq, each_timer_ns;

	struct cpu_totals totals;
	struct share_interval {
		uint64_t end;
		double share; // NAN where it is not known.
	} intervals[INTERVALS_KEPT];
	size_t interval_count;
	double credit; // The samples that its interrupts still have a claim to.
};

struct sampled_cpu {
	unsigned int samples, late;
	struct timed_cpu *timed; // Or NULL.
};

struct interrupt_shares {
	const struct sample_clock *clock;
	int cpu_count;
	struct sampled_cpu *cpus;
	struct accounting *accounting; // NULL until a CPU is timed.
	bool is_unavailable;
	struct calibration *calibration;
	struct softirq_history *history;
	uint64_t updated_ns, probed_ns, next_count_ns;
	int cpu_to_probe; // -1 while no CPU has had many late samples since the last probe.
};

bool interrupt_shares_concern(const struct perf_event_attr *attr)
{
	return event_counts_time(attr) && !skid_concerns(attr);
}

static void count_softirqs(struct interrupt_shares *shares)
{
	g_autofree uint32_t *counts = g_new0(uint32_t, shares->cpu_count);
	uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (proc_softirqs(counts, shares->cpu_count))
		softirq_history_add(shares->history, sample_clock_now(shares->clock), counts);
	shares->next_count_ns = clock_ns(CLOCK_MONOTONIC) +
				COUNTING_GAP_PER_READ * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
}

struct interrupt_shares *interrupt_shares_create(int cpu_count, const struct sample_clock *clock)
{
	struct interrupt_shares *shares = g_new(struct interrupt_shares, 1);

	*shares =
		(struct interrupt_shares){ clock, cpu_count, g_new0(struct sampled_cpu, cpu_count),
					   .history = softirq_history_create(cpu_count),
					   .cpu_to_probe = -1 };
	count_softirqs(shares);
	return shares;
}

void interrupt_shares_destroy(struct interrupt_shares *shares)
{
	if (!shares)
		return;
	for (int cpu = 0; cpu < shares->cpu_count; cpu++)
		g_free(shares->cpus[cpu].timed);
	g_free(shares->cpus);
	accounting_close(shares->accounting);
	calibration_destroy(shares->calibration);
	softirq_history_destroy(shares->history);
	g_free(shares);
}

static void probe(struct interrupt_shares *shares, int cpu, unsigned int interrupts,
		  uint64_t patience_ns)
{
	struct probe_request request = { cpu, ACCOUNTING_SOURCES, interrupts, patience_ns };
	AUTO(vec_clear)
	probe_hit_list hits =
		probe_interrupts(shares->accounting, &(struct probed_counters){ 0 }, &request);

	calibration_add(shares->calibration, &hits);
	shares->probed_ns = clock_ns(CLOCK_MONOTONIC);
	shares->cpu_to_probe = -1;
}

static void add_row(struct cpu_totals *totals, const volatile struct accounting_row *row)
{
	totals->busy_ns += (double)row->sums.values[ACCOUNTING_CLOCK].raw;
	for (int source = SOURCE_FIRST_SOFTIRQ; source < SOURCE_NMI; source++) {
		totals->softirq_ns += (double)row->sources[source].values[ACCOUNTING_CLOCK];
		totals->softirqs += (double)row->sources[source].count;
	}
	for (int source = SOURCE_NMI; source < SOURCE_PREEMPTION; source++) {
		totals->counts[source] += (double)row->sources[source].count;
		totals->timed_ns[source] += (double)row->sources[source].values[ACCOUNTING_CLOCK];
	}
}

// The probe meets only the kernel's ticks, and until it knows those, the way in and out of the
// other interrupts stands in for the timer's.
static struct cpu_costs costs_between(const struct calibration *calibration,
				      const struct cpu_totals *from, const struct cpu_totals *to)
{
	const int timer = SOURCE_local_timer;
	double timed = to->softirq_ns - from->softirq_ns, entry_ns = 0, with_cost = 0,
	       without_cost = 0;

	for (int source = SOURCE_NMI; source < SOURCE_PREEMPTION; source++) {
		double count = to->counts[source] - from->counts[source];

		if (count == 0 || source == timer)
			continue;
		struct entry_cost entry = calibration_cost(calibration, source, ACCOUNTING_CLOCK);

		timed += to->timed_ns[source] - from->timed_ns[source];
		entry_ns += count * entry.cost;
		*(entry.known ? &with_cost : &without_cost) += count;
	}
	double timer_entry_ns = fmax(calibration_cost(calibration, timer, ACCOUNTING_CLOCK).cost,
				     entry_ns / fmax(with_cost, 1));
	double timers = to->counts[timer] - from->counts[timer];
	double timers_ns = to->timed_ns[timer] - from->timed_ns[timer] + timers * timer_entry_ns;

	return (struct cpu_costs){
		.interrupts_ns =
			without_cost <= MOST_WITHOUT_COST * with_cost ? timed + entry_ns : NAN,
		.busy_ns = to->busy_ns - from->busy_ns - timers_ns,
		.interrupt_count = with_cost,
		.each_timer_ns = timers > 0 ? timers_ns / timers : timer_entry_ns,
	};
}

static struct cpu_costs take_costs(struct interrupt_shares *shares, int cpu)
{
	struct timed_cpu *timed = shares->cpus[cpu].timed;
	struct cpu_totals totals = { 0 };

	error_free(accounting_settle(shares->accounting, cpu)); // The share is then not known.
	add_row(&totals, accounting_row(shares->accounting, ACCOUNT_TARGET, cpu));
	add_row(&totals, accounting_row(shares->accounting, ACCOUNT_PROBE, cpu));
	struct cpu_costs costs = costs_between(shares->calibration, &timed->totals, &totals);

	timed->totals = totals;
	return costs;
}

static void end_interval(struct interrupt_shares *shares, int cpu)
{
	struct timed_cpu *timed = shares->cpus[cpu].timed;
	struct cpu_costs costs = take_costs(shares, cpu);

	timed->intervals[timed->interval_count++ % INTERVALS_KEPT] = (struct share_interval){
		sample_clock_now(shares->clock),
		costs.busy_ns > costs.interrupts_ns ? costs.interrupts_ns / costs.busy_ns : NAN
	};
}

void interrupt_shares_update(struct interrupt_shares *shares)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (shares->is_unavailable || now - shares->updated_ns < SHORTEST_INTERVAL_NS)
		return;
	shares->updated_ns = now;
	if (now >= shares->next_count_ns)
		count_softirqs(shares);
	if (!shares->accounting)
		return;
	if (shares->cpu_to_probe >= 0 && now - shares->probed_ns >= PROBE_GAP_NS)
		probe(shares, shares->cpu_to_probe, PROBED_INTERRUPTS, PROBE_NS);
	for (int cpu = 0; cpu < shares->cpu_count; cpu++) {
		if (shares->cpus[cpu].timed)
			end_interval(shares, cpu);
	}
}

static void start_timing(struct interrupt_shares *shares, int cpu)
{
	if (!shares->accounting) {
		AUTO(error_freep)
		struct error *err = accounting_open(
			&(struct accounting_options){ FOLLOW_ALL, shares->cpu_count },
			&shares->accounting);

		shares->is_unavailable = err;
		if (err)
			return;
		shares->calibration = calibration_create();
		count_softirqs(shares);
		probe(shares, cpu, FIRST_PROBED_INTERRUPTS, FIRST_PROBE_NS);
	}
	struct timed_cpu *timed = shares->cpus[cpu].timed = g_new0(struct timed_cpu, 1);
	struct cpu_costs costs = take_costs(shares, cpu);

	timed->since = sample_clock_now(shares->clock);
	timed->each_timer_ns = costs.each_timer_ns;
	timed->ns_per_softirq =
		costs.interrupt_count >= FEWEST_INTERRUPTS_TO_PRICE && timed->totals.softirqs > 0 ?
			costs.interrupts_ns / timed->totals.softirqs :
			NAN;
	count_softirqs(shares);
}

static double counted_share(const struct interrupt_shares *shares, const struct perf_sample *sample)
{
	const struct timed_cpu *timed = shares->cpus[sample->cpu].timed;
	double of_all = timed->ns_per_softirq *
			softirq_history_rate(shares->history, sample->cpu, sample->time);
	double outside_timer = 1 - timed->each_timer_ns / (double)MAX(sample->period, 1);

	return outside_timer > of_all ? of_all / outside_timer : NAN;
}

static double timed_share(const struct timed_cpu *timed, uint64_t time)
{
	size_t at = timed->interval_count - 1;

	while (at && timed->interval_count - at < INTERVALS_KEPT &&
	       timed->intervals[(at - 1) % INTERVALS_KEPT].end >= time)
		at--;
	return timed->intervals[at % INTERVALS_KEPT].share;
}

static void count_late(struct interrupt_shares *shares, int number, bool is_late)
{
	struct sampled_cpu *cpu = &shares->cpus[number];

	cpu->late += is_late;
	if (cpu->late == LATE_TO_START) {
		shares->cpu_to_probe = number;
		if (!cpu->timed)
			start_timing(shares, number);
	}
	if (++cpu->samples == SAMPLES_TO_START || cpu->late == LATE_TO_START)
		cpu->samples = cpu->late = 0;
}

bool interrupt_shares_take(struct interrupt_shares *shares, const struct perf_sample *sample,
			   const struct execution *found)
{
	// The probe measures the interrupts of a running thread. Waking a CPU is another matter.
	if (shares->is_unavailable || sample->cpu < 0 || sample->cpu >= shares->cpu_count ||
	    !sample->tid)
		return false;
	count_late(shares, sample->cpu, found->is_late);
	struct timed_cpu *timed = shares->cpus[sample->cpu].timed;

	if (!timed)
		return false;
	double share = sample->time > timed->since && timed->interval_count ?
			       timed_share(timed, sample->time) :
			       counted_share(shares, sample);

	if (isnan(share))
		return false;
	bool is_softirq = found->context == CONTEXT_SOFTIRQ || found->context == CONTEXT_TASKLET;

	timed->credit = CLAMP(timed->credit + share - is_softirq, -MOST_CREDIT, MOST_CREDIT);
	if (!found->is_late)
		return false;
	if (timed->credit < 1)
		return true;
	timed->credit--;
	return false;
}
