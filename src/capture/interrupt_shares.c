#include "capture/interrupt_shares.h"

#include <math.h>

#include "base/io.h"
#include "count/calibration.h"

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
};

#define SHORTEST_INTERVAL_NS (10 * NSEC_PER_MSEC)
#define FIRST_PROBE_NS (100 * NSEC_PER_MSEC)
#define PROBE_NS (10 * NSEC_PER_MSEC)
// The cost of an interrupt drifts.
#define PROBE_GAP_NS (500 * NSEC_PER_MSEC)
#define MOST_WITHOUT_COST 0.1

// What interrupts and tasks have used of one CPU, since the accounting began.
struct cpu_totals {
	double busy_ns, softirq_ns;
	double counts[SOURCE_PREEMPTION], timed_ns[SOURCE_PREEMPTION];
};

struct timed_cpu {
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
	uint64_t updated_ns, probed_ns;
	int cpu_to_probe; // -1 while no CPU has had many late samples since the last probe.
};

struct interrupt_shares *interrupt_shares_create(int cpu_count, const struct sample_clock *clock)
{
	struct interrupt_shares *shares = g_new(struct interrupt_shares, 1);

	*shares =
		(struct interrupt_shares){ clock, cpu_count, g_new0(struct sampled_cpu, cpu_count),
					   .cpu_to_probe = -1 };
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
	for (int source = SOURCE_FIRST_SOFTIRQ; source < SOURCE_NMI; source++)
		totals->softirq_ns += (double)row->sources[source].values[ACCOUNTING_CLOCK];
	for (int source = SOURCE_NMI; source < SOURCE_PREEMPTION; source++) {
		totals->counts[source] += (double)row->sources[source].count;
		totals->timed_ns[source] += (double)row->sources[source].values[ACCOUNTING_CLOCK];
	}
}

// No sample can show the timer itself, so its time is shared out among the rest. The probe meets
// only the kernel's ticks, and until it knows those, the way in and out of the others stands in.
static double share_between(const struct calibration *calibration, const struct cpu_totals *from,
			    const struct cpu_totals *to)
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
	double busy = to->busy_ns - from->busy_ns - (to->timed_ns[timer] - from->timed_ns[timer]) -
		      (to->counts[timer] - from->counts[timer]) * timer_entry_ns;

	return busy > timed + entry_ns && without_cost <= MOST_WITHOUT_COST * with_cost ?
		       (timed + entry_ns) / busy :
		       NAN;
}

static void end_interval(struct interrupt_shares *shares, int cpu)
{
	struct timed_cpu *timed = shares->cpus[cpu].timed;
	struct cpu_totals totals = { 0 };

	error_free(accounting_settle(shares->accounting, cpu)); // The share is then not known.
	add_row(&totals, accounting_row(shares->accounting, ACCOUNT_TARGET, cpu));
	add_row(&totals, accounting_row(shares->accounting, ACCOUNT_PROBE, cpu));
	timed->intervals[timed->interval_count++ % INTERVALS_KEPT] =
		(struct share_interval){ sample_clock_now(shares->clock),
					 share_between(shares->calibration, &timed->totals,
						       &totals) };
	timed->totals = totals;
}

void interrupt_shares_update(struct interrupt_shares *shares)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!shares->accounting || now - shares->updated_ns < SHORTEST_INTERVAL_NS)
		return;
	shares->updated_ns = now;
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
		probe(shares, cpu, FIRST_PROBED_INTERRUPTS, FIRST_PROBE_NS);
	}
	shares->cpus[cpu].timed = g_new0(struct timed_cpu, 1);
	end_interval(shares, cpu);
}

// The first interval stands in for what came before it.
static double share_at(const struct timed_cpu *timed, uint64_t time)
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
	double share = share_at(timed, sample->time);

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
