// The accounting: BPF programs that charge time and per-CPU counters to tasks and to the interrupts
// that hit them. It runs from accounting_open() on, so a measurement is the difference of two
// readings.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <glib.h>

#include "base/error.h"
#include "host/bpf/accounting_layout.h"

struct accounting_options {
	enum followed_scope scope;
	int cpu_count; // One more than the highest CPU number.
	unsigned int counter_count;
	bool keeps_own_softirqs; // Those that a task raises itself count as its own work.
	// FOLLOW_TASKS
	unsigned int thread_count; // How many will be followed at a time, their children apart.
	bool account_per_thread;   // Each account then has one row for all CPUs.
	bool inherit;
	// FOLLOW_CGROUP
	int cgroup_fd;
};

struct accounting;

// An error names the privilege or the kernel feature that is missing.
struct error *accounting_open(const struct accounting_options *options, struct accounting **ret);
void accounting_close(struct accounting *accounting);

// `fd` is a perf event that counts on `cpu` for all tasks.
struct error *accounting_set_counter(struct accounting *accounting, unsigned int counter, int cpu,
				     int fd);
// Whether the rows' `running` times are filled in for counters. Some kernels do not tell BPF.
bool accounting_knows_running_times(const struct accounting *accounting);

struct error *accounting_follow(struct accounting *accounting, pid_t thread,
				struct accounting_seed seed);
void accounting_forget_tasks(struct accounting *accounting);
// Tasks that were not followed, because ACCOUNTING_MAX_TASKS others were alive.
uint64_t accounting_tasks_missed(const struct accounting *accounting);

// Brings a CPU's rows up to date, by interrupting it. Any thread may call these three.
struct error *accounting_settle(const struct accounting *accounting, int cpu);
// Charges the calling thread to ACCOUNT_PROBE until it exits.
struct error *accounting_become_probe(const struct accounting *accounting);
// The live row, which the kernel goes on writing.
const struct accounting_row *accounting_row(const struct accounting *accounting,
					    unsigned int account, int cpu);

// Such as "NET_RX", "local_timer" or "36:virtio1-req.0". The caller frees it.
char *accounting_source_name(const struct accounting *accounting, enum accounting_source source);
bool accounting_source_is_tasklet(enum accounting_source source);

static inline bool accounting_source_is_softirq(enum accounting_source source)
{
	return source < SOURCE_FIRST_SOFTIRQ + ACCOUNTING_SOFTIRQS;
}
