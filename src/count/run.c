#include "count/run.h"

#include <math.h>
#include <string.h>

static void clear_tally(void *element)
{
	struct interrupt_tally *tally = element;

	g_free(tally->name);
	g_free(tally->costs);
}

struct run *run_create(size_t cell_count, size_t counter_count)
{
	struct run *run = g_new(struct run, 1);

	*run = (struct run){
		.cell_count = cell_count,
		.counter_count = counter_count,
		.counts = g_new0(struct count, cell_count * counter_count),
	};
	return run;
}

void run_destroy(struct run *run)
{
	if (!run)
		return;
	g_free(run->counts);
	vec_for_each(tally, &run->interrupts)
		clear_tally(tally);
	vec_free(&run->interrupts);
	g_free(run);
}

struct interrupt_tally *run_interrupt(struct run *run, const char *name, enum part part)
{
	struct interrupt_tally added = { .part = part };

	for (guint i = 0; i < run->interrupts.count; i++) {
		struct interrupt_tally *tally = &run->interrupts.items[i];

		if (!strcmp(tally->name, name))
			return tally;
	}
	added.name = g_strdup(name);
	added.costs = g_new(double, run->counter_count);
	for (size_t i = 0; i < run->counter_count; i++)
		added.costs[i] = NAN;
	vec_push(&run->interrupts, added);
	return &run->interrupts.items[run->interrupts.count - 1];
}

void tally_add_cost(struct interrupt_tally *tally, size_t counter, double cost)
{
	tally->costs[counter] = isnan(tally->costs[counter]) ? cost : tally->costs[counter] + cost;
}

double count_kept(const struct count *count, unsigned int kept_parts)
{
	double value = 0;

	if (!count->split)
		return count->raw;
	for (int part = 0; part < PARTS; part++)
		if (kept_parts & PART_BIT(part))
			value += count->parts[part];
	return value;
}

double count_doubt(const struct count *count, unsigned int kept_parts)
{
	bool keeps_task = kept_parts & PART_BIT(PART_TASK),
	     keeps_entry = kept_parts & PART_BIT(PART_ENTRY);

	return keeps_task == keeps_entry ? 0 : count->entry_margin;
}

void run_fill_tool_events(struct run *run, const struct plan *plan, size_t cell)
{
	const uint64_t values[] = { [TOOL_DURATION_TIME] = run->elapsed,
				    [TOOL_USER_TIME] = run->user,
				    [TOOL_SYSTEM_TIME] = run->system };

	for (size_t i = 0; i < plan->event_count; i++) {
		enum tool_event tool = plan->events[i].tool;
		uint64_t time = tool == TOOL_DURATION_TIME || run->has_cpu_times ? run->elapsed : 0;

		if (tool)
			*run_count(run, cell, plan->events[i].counter) = (struct count){
				.present = true,
				.enabled = time,
				.running = time,
				.raw = (double)values[tool],
			};
	}
}

void count_add(struct count *sum, const struct count *count)
{
	sum->present |= count->present;
	sum->split |= count->split;
	sum->enabled += count->enabled;
	sum->running += count->running;
	sum->raw += count->raw;
	for (int part = 0; part < PARTS; part++)
		sum->parts[part] += count->parts[part];
	// The same calibration underlies both, so their errors do not cancel.
	sum->entry_margin += count->entry_margin;
	sum->interrupts += count->interrupts;
	sum->unestimated += count->unestimated;
	sum->unseen_slices += count->unseen_slices;
}

void run_add(struct run *sum, const struct run *run, const struct plan *plan)
{
	sum->elapsed += run->elapsed;
	sum->has_cpu_times |= run->has_cpu_times;
	sum->user += run->user;
	sum->system += run->system;
	for (size_t i = 0; i < run->cell_count * run->counter_count; i++) {
		if (plan->counters[i % run->counter_count].snapshot)
			sum->counts[i].raw = 0;
		count_add(&sum->counts[i], &run->counts[i]);
	}
	for (guint i = 0; i < run->interrupts.count; i++) {
		const struct interrupt_tally *from = &run->interrupts.items[i];
		struct interrupt_tally *to = run_interrupt(sum, from->name, from->part);

		to->count += from->count;
		for (size_t counter = 0; counter < run->counter_count; counter++)
			if (!isnan(from->costs[counter]))
				tally_add_cost(to, counter, from->costs[counter]);
	}
}

double event_scale(const struct plan_event *event)
{
	return event_is_clock(event) ? 1e-6 : event->scale;
}

double multiplexing_factor(uint64_t enabled, uint64_t running)
{
	return running && running < enabled ? (double)enabled / (double)running : 1;
}
