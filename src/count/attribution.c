#include "count/attribution.h"

#include <math.h>

// Where only interrupts cause an event, the estimate scatters around all that is left.
#define ESTIMATE_SLACK 0.05

enum treatment treatment_of(const struct plan *plan, const struct plan_event *event)
{
	if (event->tool || plan_event_is_uncore(event) || plan->counters[event->counter].snapshot)
		return TREAT_RAW;
	if (event_is_clock(event))
		return TREAT_CLOCK;
	if (event->attr.type == PERF_TYPE_SOFTWARE)
		return TREAT_AS_TASK;
	return TREAT_COUNTER;
}

static enum part part_of(enum accounting_source source)
{
	if (accounting_source_is_tasklet(source))
		return PART_TASKLET;
	if (accounting_source_is_softirq(source))
		return PART_SOFTIRQ;
	if (source == SOURCE_PREEMPTION)
		return PART_ENTRY;
	return source == SOURCE_NMI ? PART_NMI : PART_HARDIRQ;
}

static void estimate_entry(const struct attribution *attribution, const struct accounting_row *row,
			   unsigned int value, double unit, struct count *count)
{
	for (int source = SOURCE_NMI; source < ACCOUNTING_SOURCES; source++) {
		double interrupts = (double)row->sources[source].count;
		struct entry_cost each;

		if (interrupts == 0)
			continue;
		each = calibration_cost(attribution->calibration, source, value);
		if (!each.known) {
			count->unestimated += source == SOURCE_PREEMPTION ? 0 : interrupts;
			continue;
		}
		count->parts[PART_ENTRY] += interrupts * each.cost * unit;
		count->entry_margin += interrupts * each.margin * unit;
	}
}

// `unit` converts a value, and `factor` corrects it for multiplexing as well.
static struct count split_count(const struct attribution *attribution,
				const struct collected *collected, unsigned int value, double unit,
				double factor)
{
	const struct accounting_row *row = &collected->row;
	struct count count = {
		.present = true,
		.split = true,
		.enabled = row->sums.values[ACCOUNTING_CLOCK].raw,
		.running = MIN(row->sums.values[value].running,
			       row->sums.values[ACCOUNTING_CLOCK].raw),
		.raw = (double)row->sums.values[value].raw * factor,
		.interrupts = (double)row->sums.interrupts,
		.unseen_slices = (double)row->sums.unseen_slices,
	};
	double rest = count.raw;

	for (int source = 0; source < ACCOUNTING_SOURCES; source++) {
		// An interrupt that spans the end of an interval is charged whole to the next one.
		double cost = fmin((double)row->sources[source].values[value] * factor, rest);

		count.parts[part_of(source)] += cost;
		rest -= cost;
	}
	// The probe measures interrupts of a running thread. Waking a CPU is another matter.
	if (!collected->is_idle && count.running)
		estimate_entry(attribution, row, value,
			       attribution->scale ?
				       unit :
				       unit / multiplexing_factor(count.enabled, count.running),
			       &count);
	// An estimate that clearly exceeds all there is does not describe these interrupts.
	if (count.parts[PART_ENTRY] * (1 - ESTIMATE_SLACK) > rest) {
		count.unestimated = rest > 0 ? count.interrupts : 0;
		count.parts[PART_ENTRY] = count.entry_margin = 0;
	}
	count.parts[PART_ENTRY] = fmin(count.parts[PART_ENTRY], rest);
	count.parts[collected->is_idle ? PART_IDLE : PART_TASK] = rest - count.parts[PART_ENTRY];
	return count;
}

static double cost_of(const struct attribution *attribution, const struct accounting_row *row,
		      enum accounting_source source, unsigned int value)
{
	if (source != SOURCE_PREEMPTION)
		return (double)row->sources[source].values[value];
	return (double)row->sources[source].count *
	       calibration_cost(attribution->calibration, source, value).cost;
}

void charge_row(const struct attribution *attribution, const struct collected *collected,
		struct run *run)
{
	const struct accounting_row *row = &collected->row;
	const struct plan *plan = attribution->plan;
	guint tallies[ACCOUNTING_SOURCES] = { 0 };

	for (int source = 0; source < ACCOUNTING_SOURCES; source++) {
		if (!row->sources[source].count)
			continue;

		g_autofree char *name = accounting_source_name(attribution->accounting, source);
		struct interrupt_tally *tally = run_interrupt(run, name, part_of(source));

		tally->count += (double)row->sources[source].count;
		tallies[source] = tally - &run->interrupts.items[0];
	}
	for (size_t i = 0; i < plan->event_count; i++) {
		const struct plan_event *event = &plan->events[i];
		unsigned int value = attribution->value_of_event[i];
		double factor = event_scale(event);
		struct count count;

		if (!event->skip || event->unsupported ||
		    (collected->cpu >= 0 && !cpu_list_has(&event->cpus, collected->cpu)))
			continue;
		if (attribution->scale)
			factor *= multiplexing_factor(row->sums.values[ACCOUNTING_CLOCK].raw,
						      row->sums.values[value].running);
		count = split_count(attribution, collected, value, event_scale(event), factor);
		count_add(run_count(run, collected->cell, event->counter), &count);
		for (int source = 0; source < ACCOUNTING_SOURCES; source++)
			if (row->sources[source].count)
				tally_add_cost(&run->interrupts.items[tallies[source]],
					       event->counter,
					       cost_of(attribution, row, source, value) * factor);
	}
}

void charge_task_events(const struct plan *plan, struct run *run)
{
	for (size_t i = 0; i < plan->event_count; i++) {
		if (treatment_of(plan, &plan->events[i]) != TREAT_AS_TASK)
			continue;
		for (size_t cell = 0; cell < run->cell_count; cell++) {
			struct count *count = run_count(run, cell, plan->events[i].counter);

			count->split = true;
			count->parts[PART_TASK] = count->raw;
		}
	}
}
