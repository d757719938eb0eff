// The CPU time that running tasks use while they are recorded, by the kernel's own accounts. A task
// takes its account with it when it ends, so that is read again and again.
#pragma once

#include "host/process/proc.h"
#include "host/process/target.h"
#include "perfdata/notes.h"

struct target_time {
	VEC(struct task_account {
		struct target_thread task; // A tid of 0 is the whole process.
		bool left_out;
		struct cpu_time first, last;
	}) accounts;
};

void target_time_start(struct target_time *time, const struct target *target);
// Sets the CPU times and the count of left-out descendants.
void target_time_read(struct target_time *time, struct note_run *run);
