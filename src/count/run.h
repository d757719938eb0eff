// What one run of the workload, or one interval, counted.
#pragma once

#include "base/vec.h"
#include "count/layout.h"
#include "perfdata/event.h"

// The parts that a split count falls into. They add up to the raw count.
enum part {
	PART_TASK,
	PART_IDLE,
	PART_HARDIRQ,
	PART_SOFTIRQ,
	PART_TASKLET,
	PART_NMI,
	PART_ENTRY, // Estimated: what interrupts cost outside their tracepoints.
	PARTS,
};

#define PART_BIT(part) (1u << (part))

// One counter in one cell, in the counter's unit and corrected for multiplexing.
struct count {
	bool present;		   // The counter exists in this cell.
	uint64_t enabled, running; // Nanoseconds.
	double raw;
	bool split;
	double parts[PARTS];
	double entry_margin;
	double interrupts;    // Hard interrupts and NMIs.
	double unestimated;   // Those of them whose entry cost could not be determined.
	double unseen_slices; // Turns on a CPU that the kernel did not report, and the count lacks.
};

// One kind of interrupt, in all cells together.
struct interrupt_tally {
	char *name;
	enum part part;
	double count;
	double *costs; // For each counter; NAN where it is not measured.
};

typedef VEC(struct interrupt_tally) interrupt_tally_list;

struct run {
	uint64_t started;      // On CLOCK_REALTIME.
	uint64_t elapsed;      // Nanoseconds for which counting was on.
	bool has_cpu_times;    // The workload's, as wait4() gives them.
	uint64_t user, system; // Nanoseconds.
	size_t cell_count, counter_count;
	struct count *counts;
	interrupt_tally_list interrupts;
};

struct run *run_create(size_t cell_count, size_t counter_count);
void run_destroy(struct run *run);

DEFINE_CLEANUP(struct run, run_destroy)

static inline struct count *run_count(const struct run *run, size_t cell, size_t counter)
{
	return &run->counts[cell * run->counter_count + counter];
}

// Finds or adds the tally of that name.
struct interrupt_tally *run_interrupt(struct run *run, const char *name, enum part part);

void tally_add_cost(struct interrupt_tally *tally, size_t counter, double cost);

// The sum of these parts, or all of a count that is not split.
double count_kept(const struct count *count, unsigned int kept_parts);
// The margin that the estimate of interrupts' entry leaves in that sum.
double count_doubt(const struct count *count, unsigned int kept_parts);
void count_add(struct count *sum, const struct count *count);
// Gives the events that no kernel counter stands for the run's own times.
void run_fill_tool_events(struct run *run, const struct plan *plan, size_t cell);
// Adds everything. The level of a snapshot counter replaces the one before.
void run_add(struct run *sum, const struct run *run, const struct plan *plan);

// From a raw count to the unit it is shown in: milliseconds for clocks, else the plan's.
double event_scale(const struct plan_event *event);
// From what was counted to an estimate of all.
double multiplexing_factor(uint64_t enabled, uint64_t running);

static inline bool event_is_clock(const struct plan_event *event)
{
	return !event->tool && event_counts_time(&event->attr);
}
