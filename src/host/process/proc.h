// What /proc says about running tasks. Any of them may end at any moment: then a list is empty.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct proc_task {
	pid_t pid, parent;
	uid_t user;
	bool zombie;
	char comm[16];
};

struct proc_mapping {
	uint64_t start, end, offset, inode;
	uint32_t major, minor;
	uint32_t protection, flags; // PROT_* and MAP_SHARED or MAP_PRIVATE.
	const char *path;	    // Empty for anonymous memory; lasts for the visit.
};

// Arrays of pid_t in rising order, which the caller frees.
pid_list proc_processes(void);
pid_list proc_threads(pid_t pid);

// False if there is no such thread.
bool proc_task(pid_t tid, struct proc_task *ret);
// With spaces between its words, as ps shows it; empty if there is none. For g_free().
char *proc_command_line(pid_t pid);

struct proc_image {
	uint64_t start_code, end_code, start_stack;
};

// False if it is gone, is still in its exec, or is not this user's to trace.
bool proc_image(pid_t pid, struct proc_image *ret);

struct cpu_time {
	uint64_t user_ns, system_ns;
};

// Of one thread, or for a `tid` of 0 of all that the process has ever had. False if it is gone.
bool proc_cpu_time(pid_t pid, pid_t tid, struct cpu_time *ret);

struct scheduled_time {
	uint64_t running_ns, queued_ns;
	uint64_t turns; // On a CPU.
};

// Of one thread, also one that has ended and is not yet reaped. Zeros if the kernel does not say.
struct scheduled_time proc_scheduled_time(pid_t tid);

struct blocked_thread {
	uint64_t sp, pc;   // 0 where this user may not trace it.
	char function[64]; // The kernel's that it waits in, or empty.
};

// False unless the thread is off the CPU and off the run queue. `with_function` takes longer.
bool proc_blocked_thread(pid_t tid, bool with_function, struct blocked_thread *ret);
// Those that this thread has started; empty on a kernel without CONFIG_PROC_CHILDREN.
pid_list proc_children(pid_t pid, pid_t tid);

// Since boot: the interrupts that no tracepoint shows, which are Hyper-V's and Xen's.
uint64_t proc_untraced_interrupts(void);
// Adds each CPU's softirqs since boot to `counts`. False if the kernel does not say.
bool proc_softirqs(uint32_t *counts, int cpu_count);

// False, with errno set, if the mappings cannot be read.
bool proc_mappings(pid_t tid, void (*visit)(const struct proc_mapping *, void *), void *context);
