// The process's allowances, which measuring many threads on many CPUs can use up.
#pragma once

#include <sys/types.h>

#include "host/cpu_list.h"

// Raises the soft limits on descriptors and locked memory to the hard ones. Call it after
// workload_prepare(), so that the workload keeps the limits it was given.
void limits_raise(void);

// 0 is the calling thread. Returns whether it worked.
bool thread_keep_on_cpu(pid_t thread, int cpu);

// Lets the calling thread preempt ordinary ones, if we have the right. Returns whether it worked.
bool thread_make_realtime(int priority);

// Gives the calling thread the largest share of a busy CPU that we have the right to.
void thread_make_favoured(void);

// Moves the calling thread to an allowed CPU outside `crowded`, if it is on one of those and the
// machine has CPUs to spare. It stays free to be moved back.
void thread_step_aside(const struct cpu_list *crowded);
