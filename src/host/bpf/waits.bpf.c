// Times every wait of the followed threads, and samples them by their length.
//
// A thread's stack is still that of its wait when it comes back to a CPU, and by then the length is
// known. So only the waits that are sampled cost a stack, which the kernel takes as for any sample.
#include "hook_maps.bpf.h"
#include "waits_layout.h"

enum {
	PHASE_BITS = 16
};

enum state {
	RUNNING,
	BLOCKED,
	RUNNABLE,
};

struct waiting_thread {
	__u64 since;
	__u64 blocked_ns; // The weight of the wait before this turn on the run queue.
	__u32 phases[RUNNABLE + 1];
	__u8 state;
	bool was_woken, has_waker, awaits_exec;
};

const volatile struct waits_settings settings;
struct waits_variables variables; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct waiting_thread);
} threads SEC(".maps");

// By thread id: whether it is to be followed only from its exec on.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u32);
} seeds SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} outputs SEC(".maps");

// What reads an interpreter's frames after a report, for each type of program that makes one.
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} after_tracepoint SEC(".maps"), after_kprobe SEC(".maps");
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

static __always_inline struct waiting_thread *follow(__u64 task, enum state state, bool awaits_exec)
{
	__u32 random = bpf_get_prandom_u32();
	struct waiting_thread thread = { .since = bpf_ktime_get_ns(),
					 .state = state,
					 .awaits_exec = awaits_exec };

	thread.phases[BLOCKED] = random >> PHASE_BITS;
	thread.phases[RUNNABLE] = (__u16)random;
	if (bpf_map_update_elem(&threads, &task, &thread, BPF_ANY))
		__sync_fetch_and_add(&variables.tasks_missed, 1);
	return bpf_map_lookup_elem(&threads, &task);
}

static __always_inline bool is_in_scope(struct task_struct *task)
{
	if (settings.target.scope == FOLLOW_TASKS || !BPF_CORE_READ(task, pid) ||
	    BPF_CORE_READ(task, flags) & PF_EXITING)
		return false;
	return settings.target.scope == FOLLOW_ALL || in_cgroup(task, settings.target.cgroup_id);
}

// A long wait weighs its length. Short ones add up, and the one that fills a period weighs it all.
static __always_inline __u64 weigh(struct waiting_thread *thread, enum state state, __u64 length)
{
	__u64 period = SHARED(variables.period_ns);

	if (thread->awaits_exec || (__s64)length < 0)
		return 0;
	if (length >= period)
		return length;
	__u32 phase = thread->phases[state] + ((length << PHASE_BITS) + period / 2) / period;

	thread->phases[state] = (__u16)phase;
	return phase >> PHASE_BITS ? period : 0;
}

static __always_inline bool send(void *context, struct wait_report *report)
{
	__sync_fetch_and_add(&variables.reports, 1);
	return !bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, report,
				      sizeof(*report));
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[1];
	struct waiting_thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (!thread && is_in_scope((void *)task))
		thread = follow(task, RUNNING, false);
	if (!thread)
		return 0;
	thread->since = bpf_ktime_get_ns();
	thread->state = (bool)context->args[0] || wants_to_run((void *)task) ? RUNNABLE : BLOCKED;
	return 0;
}

SEC("raw_tp/sched_waking")
int on_waking(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	struct waiting_thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (!thread)
		return 0;
	thread->was_woken = true;
	if (thread->state != BLOCKED)
		return 0;
	__u64 now = bpf_ktime_get_ns();

	thread->blocked_ns = weigh(thread, BLOCKED, now - thread->since);
	thread->since = now;
	thread->state = RUNNABLE;
	if (!thread->blocked_ns)
		return 0;
	struct wait_report report = { .key = BPF_CORE_READ((struct task_struct *)task, pid),
				      .is_waker = true };

	bpf_get_current_comm(report.comm, sizeof(report.comm));
	thread->has_waker = send(context, &report);
	bpf_tail_call(context, &after_tracepoint, 0);
	return 0;
}

static __always_inline int arrive(void *context, void *next)
{
	__u64 task = bpf_get_current_task();
	struct waiting_thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (!thread || thread->state == RUNNING)
		return 0;
	__u64 length = bpf_ktime_get_ns() - thread->since;
	struct wait_report report = { .key = (__u32)bpf_get_current_pid_tgid(),
				      .has_waker = thread->has_waker };

	// A waker on another CPU can be quicker than the switch.
	if (thread->state == BLOCKED && !thread->was_woken) {
		report.blocked_ns = weigh(thread, BLOCKED, length);
	} else {
		report.blocked_ns = thread->blocked_ns;
		report.runnable_ns = weigh(thread, RUNNABLE, length);
		report.woken_ago_ns = length;
	}
	thread->state = RUNNING;
	thread->blocked_ns = 0;
	thread->was_woken = thread->has_waker = false;
	if (report.blocked_ns | report.runnable_ns && send(context, &report))
		bpf_tail_call(context, next, 0);
	return 0;
}

SEC("raw_tp")
int on_arrival(void *context)
{
	return arrive(context, &after_tracepoint);
}

// Before Linux 6.15 no tracepoint follows a switch.
SEC("kprobe")
int on_switch_finished(void *context)
{
	return arrive(context, &after_kprobe);
}

// For a clock that runs on whole CPUs.
SEC("perf_event")
int on_sample(void *context)
{
	__u64 task = bpf_get_current_task();

	return bpf_map_lookup_elem(&threads, &task) ? pass_sample_on(context) : SAMPLE_IS_TAKEN;
}

SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	__u64 parent = context->args[0], child = context->args[1];

	if ((settings.inherit && bpf_map_lookup_elem(&threads, &parent)) ||
	    is_in_scope((void *)child))
		follow(child, RUNNABLE, false);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	struct waiting_thread *thread = bpf_map_lookup_elem(&threads, &task);

	if (thread)
		thread->awaits_exec = false;
	return 0;
}

SEC("raw_tp/sched_process_exit")
int on_task_exit(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];

	bpf_map_delete_elem(&threads, &task);
	return 0;
}

static __always_inline void follow_if_wanted(struct task_struct *task, __u64 key)
{
	__u32 tid = tid_in_namespace((void *)key, settings.target.pid_namespace);
	__u32 *awaits_exec = bpf_map_lookup_elem(&seeds, &tid);
	enum state state = !wants_to_run((void *)key) ? BLOCKED : task->on_cpu ? RUNNING : RUNNABLE;

	if ((awaits_exec || is_in_scope((void *)key)) && !(task->flags & PF_EXITING))
		follow(key, state, awaits_exec && *awaits_exec);
}

static __always_inline long report_open_wait(struct bpf_iter__task *context,
					     struct task_struct *task, __u64 key)
{
	struct open_wait *wait = &variables.scratch;
	long size = bpf_get_task_stack(task, wait->frames, sizeof(wait->frames), 0);

	wait->frame_count = size > 0 ? size / sizeof(__u64) : 0;
	wait->tid = tid_in_namespace((void *)key, settings.target.pid_namespace);
	wait->pid = tid_in_namespace(BPF_CORE_READ((struct task_struct *)key, group_leader),
				     settings.target.pid_namespace);
	wait->has_registers = false;
	if (bpf_core_enum_value_exists(enum bpf_func_id___5_15, BPF_FUNC_task_pt_regs___5_15) &&
	    !(task->flags & PF_KTHREAD) && settings.register_words <= WAITS_REGISTER_WORDS)
		wait->has_registers = !bpf_probe_read_kernel(
			wait->registers, settings.register_words * sizeof(__u64),
			(void *)bpf_task_pt_regs(task));
	return bpf_seq_write(context->meta->seq, wait, sizeof(*wait));
}

SEC("iter/task")
int each_task(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	__u64 key = 0, now = bpf_ktime_get_ns();

	if (!task)
		return 0;
	// As a plain number, which the verifier lets the shared code compute with.
	__u64 pointer = (__u64)task;

	bpf_probe_read_kernel(&key, sizeof(key), &pointer);
	struct waiting_thread *thread = bpf_map_lookup_elem(&threads, &key);

	if (!thread && variables.pass == PASS_FOLLOW)
		follow_if_wanted(task, key);
	if (!thread || variables.pass == PASS_FOLLOW || thread->state == RUNNING ||
	    thread->awaits_exec)
		return 0;
	__s64 length = now - thread->since;

	if (length < (__s64)variables.shortest_reported_ns)
		return 0;
	variables.scratch.length_ns = length;
	variables.scratch.is_runnable = thread->state == RUNNABLE;
	// Where the reader's buffer is full, this runs again for the same task.
	if (variables.pass == PASS_REPORT && report_open_wait(context, task, key))
		return 0;
	thread->since = now;
	return 0;
}
