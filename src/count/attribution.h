// The arithmetic of a split: from the accounting's rows to counts and their parts.
#pragma once

#include "count/calibration.h"
#include "count/run.h"

enum treatment {
	TREAT_CLOCK,   // The accounting's own clock stands in for it.
	TREAT_COUNTER, // The accounting reads a per-CPU copy.
	TREAT_AS_TASK, // Interrupts do not cause it.
	TREAT_RAW,     // It cannot be split.
};

enum treatment treatment_of(const struct plan *plan, const struct plan_event *event);

// The increase of one row.
struct collected {
	struct accounting_row row;
	int cpu; // -1 for a thread's row, which covers all CPUs.
	size_t cell;
	bool is_idle;
};

struct attribution {
	const struct plan *plan;
	const struct accounting *accounting; // Names the devices.
	const struct calibration *calibration;
	const unsigned int *value_of_event;
	bool scale;
};

void charge_row(const struct attribution *attribution, const struct collected *collected,
		struct run *run);
// Gives the events that interrupts do not cause to the task.
void charge_task_events(const struct plan *plan, struct run *run);
