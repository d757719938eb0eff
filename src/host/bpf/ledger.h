// The ledger: BPF programs that book time and per-CPU counters to tasks and to the interrupts that
// hit them. It runs from ledger_open() on, so a measurement is the difference of two readings.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <glib.h>

#include "base/error.h"
#include "host/bpf/ledger_layout.h"

struct ledger_options {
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

struct ledger;

// An error names the privilege or the kernel feature that is missing.
struct error *ledger_open(const struct ledger_options *options, struct ledger **ret);
void ledger_close(struct ledger *ledger);

// `fd` is a perf event that counts on `cpu` for all tasks.
struct error *ledger_set_counter(struct ledger *ledger, unsigned int counter, int cpu, int fd);
// Whether the rows' `running` times are filled in for counters. Some kernels do not tell BPF.
bool ledger_knows_running_times(const struct ledger *ledger);

struct error *ledger_follow(struct ledger *ledger, pid_t thread, struct ledger_seed seed);
void ledger_forget_tasks(struct ledger *ledger);
// Tasks that were not followed, because LEDGER_MAX_TASKS others were alive.
uint64_t ledger_tasks_missed(const struct ledger *ledger);

// Brings a CPU's rows up to date, by interrupting it. Any thread may call these three.
struct error *ledger_settle(const struct ledger *ledger, int cpu);
// Books the calling thread to ACCOUNT_PROBE until it exits.
struct error *ledger_become_probe(const struct ledger *ledger);
// The live row, which the kernel goes on writing.
const struct ledger_row *ledger_row(const struct ledger *ledger, unsigned int account, int cpu);

// Such as "NET_RX", "local_timer" or "36:virtio1-req.0". The caller frees it.
char *ledger_source_name(const struct ledger *ledger, enum ledger_source source);
bool ledger_source_is_tasklet(enum ledger_source source);

static inline bool ledger_source_is_softirq(enum ledger_source source)
{
	return source < SOURCE_FIRST_SOFTIRQ + LEDGER_SOFTIRQS;
}
