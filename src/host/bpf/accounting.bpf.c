// Charges time and per-CPU counters to the task that is on the CPU and to the interrupts that hit
// it.
//
// BPF cannot read inherited counters, and a second, per-CPU copy of each would push the task's own
// off the PMU. So one per-CPU counter gives both figures: the raw count is its increase between
// context switches, and an interrupt's cost is its increase between entry and exit tracepoint.
// Both see the same multiplexing, and the parts cannot exceed the whole.
//
// A hard interrupt can arrive in the middle of a softirq's program, and an NMI in the middle of
// anything. Each level therefore writes only its own state, and measures with a clock that stands
// still while deeper levels run: the counter, less all that they have spent.
#include "accounting_state.h"

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): as libbpf wants it.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
	READ_ATTEMPTS = 3,
	// A switch this soon after an interrupt was its doing.
	PREEMPTION_NS = 20000,
};

// --- Tasks ---

static __always_inline void follow(__u64 task, __u32 account)
{
	if (bpf_map_update_elem(&followed, &task, &account, BPF_ANY))
		__sync_fetch_and_add(&variables.tasks_missed, 1);
}

static __always_inline __u32 account_from_seed(__u64 task, bool in_exec)
{
	__u32 tid = tid_in_namespace((struct task_struct *)task, settings.target.pid_namespace),
	      account;
	struct accounting_seed *seed = bpf_map_lookup_elem(&seeds, &tid);

	if (!seed || (seed->from_exec && !in_exec))
		return ACCOUNT_NONE;
	account = seed->account;
	follow(task, account);
	bpf_map_delete_elem(&seeds, &tid);
	return account;
}

static __noinline __u32 account_of(__u64 task, bool in_exec)
{
	struct task_struct *fields = (struct task_struct *)task;
	__u32 *account;

	if (task == variables.probe_task)
		return ACCOUNT_PROBE;
	if (settings.target.scope == FOLLOW_ALL)
		return BPF_CORE_READ(fields, pid) ? ACCOUNT_TARGET : ACCOUNT_IDLE;
	if (settings.target.scope == FOLLOW_CGROUP)
		return in_cgroup(fields, settings.target.cgroup_id) ? ACCOUNT_TARGET : ACCOUNT_NONE;
	account = bpf_map_lookup_elem(&followed, &task);
	return account ? *account : account_from_seed(task, in_exec);
}

static __always_inline void charge_raw(struct cpu_state *cpu, struct accounting_row *row)
{
	for_each_value(v) {
		struct bpf_perf_event_value before = cpu->settled[v], *now = &cpu->settled[v];
		struct accounting_sum *sum = &row->sums.values[v];

		read_value(v, now);
		__sync_fetch_and_add(&sum->raw, increase(before.counter, now->counter));
		__sync_fetch_and_add(&sum->running, increase(before.running, now->running));
	}
}

// Charges everything since the last call to the CPU's account, and makes `next` its account.
// A global function is verified once, not once for each path that leads to it.
__noinline int hand_over(__u32 next)
{
	struct cpu_state *cpu = this_cpu();
	struct accounting_row *row;

	if (!cpu || (cpu->account == ACCOUNT_NONE && next == ACCOUNT_NONE))
		return 0;
	if (SHARED(cpu->settling))
		return 1;
	SHARED(cpu->settling) = true;
	row = row_of(cpu->account);
	// Interrupts are charged only while the raw count runs: from after its start to before its
	// end.
	if (next != cpu->account)
		SHARED(cpu->account) = ACCOUNT_NONE;
	if (row) {
		charge_raw(cpu, row);
	} else {
		for_each_value(v)
			read_value(v, &cpu->settled[v]);
	}
	SHARED(cpu->account) = next;
	SHARED(cpu->settling) = false;
	return 0;
}

static __always_inline bool interrupt_forced_out(struct cpu_state *cpu, struct task_struct *task)
{
	return wants_to_run(task) && bpf_ktime_get_ns() - cpu->last_exit < PREEMPTION_NS;
}

// A followed task that leaves the CPU without having been seen to arrive has run uncharged.
static __always_inline void check_arrival(struct cpu_state *cpu, __u64 task)
{
	__u32 *account;
	struct accounting_row *row;

	if (settings.target.scope != FOLLOW_TASKS || !cpu || cpu->account != ACCOUNT_NONE)
		return;
	account = bpf_map_lookup_elem(&followed, &task);
	row = account ? row_of(*account) : NULL;
	if (row)
		__sync_fetch_and_add(&row->sums.unseen_slices, 1);
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();
	struct accounting_row *row;
	__u32 next;

	if (!cpu)
		return 0;
	// Only PREEMPT_RT switches inside a softirq; that one then stays with its task.
	cpu->levels[LEVEL_SOFT].depth = 0;
	cpu->levels[LEVEL_HARD].depth = 0;
	cpu->own_softirqs = 0;
	check_arrival(cpu, context->args[1]);
	row = row_of(cpu->account);
	next = account_of(context->args[2], false);
	if (row) {
		__sync_fetch_and_add(&row->sums.switches, 1);
		if (next == ACCOUNT_NONE && interrupt_forced_out(cpu, (void *)context->args[1]))
			__sync_fetch_and_add(&row->sources[SOURCE_PREEMPTION].count, 1);
	}
	hand_over(next);
	return 0;
}

// Some kernels do not deliver every sched_switch. This tracepoint, where it exists, follows a
// switch in the task that has arrived.
SEC("raw_tp/sched_exit_tp")
int on_arrival(void *context)
{
	struct cpu_state *cpu = this_cpu();
	__u32 account = account_of(bpf_get_current_task(), false);
	struct accounting_row *row;

	if (!cpu || cpu->account == account)
		return 0;
	row = row_of(cpu->account);
	if (row)
		__sync_fetch_and_add(&row->sums.switches, 1);
	hand_over(account);
	return 0;
}

// Unlike sched_process_fork, it also sees the threads that io_uring starts.
SEC("raw_tp/task_newtask")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	__u64 parent = bpf_get_current_task();
	__u32 *account = bpf_map_lookup_elem(&followed, &parent);

	if (account && settings.inherit)
		follow(context->args[0], *account);
	return 0;
}

// An exec renames its task straight after it has enabled the enable_on_exec events.
// sched_process_exec comes only once the new program is loaded.
SEC("raw_tp/task_rename")
int on_rename(struct bpf_raw_tracepoint_args *context)
{
	if (context->args[0] == bpf_get_current_task())
		hand_over(account_of(context->args[0], true));
	return 0;
}

static __always_inline void forget(__u64 task)
{
	check_arrival(this_cpu(), task);
	if (task == variables.probe_task)
		variables.probe_task = 0;
	bpf_map_delete_elem(&followed, &task);
	hand_over(account_of(task, false));
}

SEC("raw_tp/sched_process_exit")
int on_task_exit(struct bpf_raw_tracepoint_args *context)
{
	forget(context->args[0]);
	return 0;
}

// Some kernels stop a task's own counters before they free its memory, and reach the tracepoint
// above only afterwards. Stopping here too keeps the raw count equal to a plain one.
SEC("kprobe")
int on_counters_stop(void *context)
{
	__u64 task = bpf_get_current_task();

	if (BPF_CORE_READ((struct task_struct *)task, flags) & PF_EXITING)
		forget(task);
	return 0;
}

// Run from user space on a chosen CPU, to bring its row up to date. Returns 1 for "try again".
SEC("raw_tp")
int settle(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = bpf_get_current_task();

	if (context->args[0] == CALLER_PROBE)
		variables.probe_task = task;
	return hand_over(account_of(task, false));
}

// --- Interrupts ---

static __always_inline void read_level(struct cpu_state *cpu, enum level level, __u64 *out)
{
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		__u64 exits = SHARED(cpu->deep_exits);

		for_each_value(v) {
			struct bpf_perf_event_value now;

			read_value(v, &now);
			for (int deeper = level + 1; deeper < LEVELS; deeper++)
				now.counter -= SHARED(cpu->levels[deeper].spent[v]);
			out[v] = now.counter;
		}
		if (exits == SHARED(cpu->deep_exits))
			break;
	}
}

static __always_inline void enter(enum level level)
{
	struct cpu_state *cpu = this_cpu();
	struct bracket *bracket;

	if (!cpu || cpu->account == ACCOUNT_NONE)
		return;
	bracket = &cpu->levels[level];
	// A chained interrupt controller runs one handler inside another.
	if (bracket->depth++)
		return;
	bracket->account = cpu->account;
	read_level(cpu, level, bracket->start);
}

static __always_inline void charge(struct cpu_state *cpu, enum level level, __u64 source,
				   __u64 count)
{
	struct bracket *bracket = &cpu->levels[level];
	struct accounting_row *row = row_of(bracket->account);

	OPAQUE(source);
	if (!row || source >= ACCOUNTING_SOURCES)
		return;
	for_each_value(v) {
		__u64 cost = increase(bracket->start[v], bracket->end[v]);

		bracket->spent[v] += cost;
		__sync_fetch_and_add(&row->sums.values[v].bracketed, cost);
		__sync_fetch_and_add(&row->sources[source].values[v], cost);
	}
	__sync_fetch_and_add(&row->sources[source].count, count);
	cpu->last_exit = bpf_ktime_get_ns();
	if (level == LEVEL_SOFT)
		return;
	__sync_fetch_and_add(&row->sums.interrupts, count);
	__sync_fetch_and_add(&row->sums.source_sum, source * count);
	row->sums.last_source = source;
	SHARED(cpu->deep_exits)++;
}

static __always_inline void leave(enum level level, __u64 source)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !cpu->levels[level].depth || --cpu->levels[level].depth)
		return;
	read_level(cpu, level, cpu->levels[level].end);
	charge(cpu, level, source, 1);
}

// Attached to the entry tracepoint of every kind of hard interrupt.
SEC("raw_tp")
int on_hardirq_entry(void *context)
{
	enter(LEVEL_HARD);
	return 0;
}

#define VECTOR_EXIT(name)                         \
	SEC("raw_tp/" #name "_exit")              \
	int on_##name##_exit(void *context)       \
	{                                         \
		leave(LEVEL_HARD, SOURCE_##name); \
		return 0;                         \
	}
ACCOUNTING_VECTORS(VECTOR_EXIT)

// Devices take slots in the order in which they first interrupt.
__noinline int device_source(__u32 irq, __u64 action)
{
	for (int slot = 0; slot < ACCOUNTING_DEVICES; slot++) {
		struct accounting_device *device = &variables.devices[slot];

		if (!device->irq_plus_one) {
			SHARED(device->irq_plus_one) = irq + 1;
			bpf_probe_read_kernel_str(device->name, sizeof(device->name),
						  BPF_CORE_READ((struct irqaction *)action, name));
			return SOURCE_FIRST_DEVICE + slot;
		}
		if (device->irq_plus_one == irq + 1)
			return SOURCE_FIRST_DEVICE + slot;
	}
	return SOURCE_OTHER_DEVICES;
}

SEC("raw_tp/irq_handler_exit")
int on_device_exit(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu && cpu->levels[LEVEL_HARD].depth)
		leave(LEVEL_HARD, (__u32)device_source(context->args[0], context->args[1]));
	return 0;
}

SEC("raw_tp/softirq_raise")
int on_softirq_raise(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = settings.keeps_own_softirqs ? this_cpu() : NULL;

	if (cpu && cpu->account >= ACCOUNT_TARGET && !cpu->levels[LEVEL_SOFT].depth &&
	    !cpu->levels[LEVEL_HARD].depth)
		cpu->own_softirqs |= 1 << (context->args[0] & 15);
	return 0;
}

SEC("raw_tp/softirq_entry")
int on_softirq_entry(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();
	__u64 bit = 1 << (context->args[0] & 15);

	if (cpu && cpu->own_softirqs & bit)
		cpu->own_softirqs &= ~bit;
	else
		enter(LEVEL_SOFT);
	return 0;
}

SEC("raw_tp/softirq_exit")
int on_softirq_exit(struct bpf_raw_tracepoint_args *context)
{
	__u64 vector = context->args[0];

	if (vector < ACCOUNTING_SOFTIRQS)
		leave(LEVEL_SOFT, SOURCE_FIRST_SOFTIRQ + vector);
	return 0;
}

// NMIs have no entry tracepoint. This one follows each handler and says how long it took, so what
// an NMI adds to a counter is left to the calibration.
SEC("raw_tp/nmi_handler")
int on_nmi(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();
	bool handled = (int)context->args[2];

	if (!cpu)
		return 0;
	cpu->levels[LEVEL_NMI].account = cpu->account;
	cpu->levels[LEVEL_NMI].end[ACCOUNTING_CLOCK] = context->args[1];
	charge(cpu, LEVEL_NMI, SOURCE_NMI, handled);
	return 0;
}
