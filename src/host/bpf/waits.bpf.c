// Times every wait of the followed threads, and samples them by their length.
//
// A thread's stack is still that of its wait when it comes back to a CPU, and by then the length is
// known. So only the waits that are sampled cost a stack, which the kernel takes as for any sample.
// A call into the kernel costs as much as all else that a switch does here, so they are few.
#include "hook_maps.bpf.h"
#include "waiting_threads.bpf.h"
#include "waits_layout.h"

enum {
	PHASE_BITS = 16
};

struct switch_arguments {
	__u64 is_preempted;
	struct task_struct *from, *to;
};

// What a switch leaves for the thread that it brings to this CPU.
struct arrival {
	struct wait_report report; // Due if it has a key.
	__u64 address;
};

// User space reads it after the process may have ended, so only a new owner of the id clears it.
struct pid_block {
	bool is_followed[WAITS_PIDS_IN_BLOCK];
};

const volatile struct waits_settings settings;
struct waits_variables variables; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct arrival);
} arrivals SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct pid_block);
} followed_pids SEC(".maps");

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

static __always_inline void list_pid(struct task_struct *task, bool is_followed)
{
	if (!settings.lists_pids)
		return;
	__u32 pid = tid_in_namespace(task, settings.target.pid_namespace);
	struct pid_block *block =
		bpf_map_lookup_elem(&followed_pids, &(__u32){ pid / WAITS_PIDS_IN_BLOCK });

	if (block)
		block->is_followed[pid % WAITS_PIDS_IN_BLOCK] = is_followed;
}

// What is not inlined here is global, so that the verifier checks it once.
__noinline int follow(__u64 task, enum state state, int awaits_exec)
{
	struct waiting_thread *thread = find_thread(task);
	__u32 random = bpf_get_prandom_u32();

	if (!thread) {
		if (!(thread = add_thread(task))) {
			__sync_fetch_and_add(&variables.tasks_missed, 1);
			return 0;
		}
		__sync_fetch_and_add(&variables.thread_count, 1);
	}
	*thread = (struct waiting_thread){ .since = bpf_ktime_get_ns(),
					   .blocked_phase = random >> PHASE_BITS,
					   .runnable_phase = (__u16)random,
					   .state = state,
					   .awaits_exec = awaits_exec };
	list_pid(BPF_CORE_READ((struct task_struct *)task, group_leader), true);
	return 0;
}

__noinline int forget(__u64 task)
{
	if (remove_thread(task))
		__sync_fetch_and_add(&variables.thread_count, -1);
	return 0;
}

// Its exit is a part of its life: freeing its memory and closing its files can take seconds.
static __always_inline bool has_ended(struct task_struct *task)
{
	return BPF_CORE_READ(task, exit_state);
}

static __always_inline bool is_in_scope(struct task_struct *task)
{
	if (settings.target.scope == FOLLOW_TASKS || !BPF_CORE_READ(task, pid) || has_ended(task))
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
	__u16 *phase = state == BLOCKED ? &thread->blocked_phase : &thread->runnable_phase;
	__u32 sum = *phase + ((length << PHASE_BITS) + period / 2) / period;

	*phase = (__u16)sum;
	return sum >> PHASE_BITS ? period : 0;
}

static __always_inline bool send(void *context, struct wait_report *report)
{
	__u64 *began = bpf_map_lookup_elem(&report_began, &(__u32){ 0 });

	if (began)
		*began = bpf_ktime_get_ns();
	__sync_fetch_and_add(&variables.reports, 1);
	return !bpf_perf_event_output(context, &outputs, BPF_F_CURRENT_CPU, report,
				      sizeof(*report));
}

// As a plain number, which the verifier lets us compute with.
static __always_inline __u64 address_of(const struct task_struct *task, __u64 *scratch)
{
	SHARED(*scratch) = (__u64)task;
	return SHARED(*scratch);
}

__noinline int follow_if_in_scope(__u64 task, enum state state)
{
	return is_in_scope((void *)task) ? follow(task, state, false) : 0;
}

// A thread that has left the cgroup is found out when it has something to report.
__noinline int has_left_scope(__u64 task)
{
	if (settings.target.scope != FOLLOW_CGROUP || is_in_scope((void *)task))
		return false;
	forget(task);
	return true;
}

static __always_inline void begin_wait(struct waiting_thread *thread, enum state state, __u64 now)
{
	if (thread->state == RUNNING && (__s64)(now - thread->since) > 0) {
		thread->ran_ns += now - thread->since;
		thread->turns++;
	}
	thread->since = now;
	thread->state = state;
}

// Whether the wait is to be reported.
static __always_inline bool end_wait(struct waiting_thread *thread, __u64 now,
				     struct wait_report *ret)
{
	__u64 length = now - thread->since, blocked = thread->blocked_ns, runnable = 0;
	bool has_waker = thread->has_waker;

	// A waker on another CPU can be quicker than the switch.
	if (thread->state == BLOCKED && !thread->was_woken) {
		blocked = weigh(thread, BLOCKED, length);
		length = 0;
	} else if (thread->state != RUNNING) {
		runnable = weigh(thread, RUNNABLE, length);
	}
	thread->since = now;
	thread->state = RUNNING;
	thread->blocked_ns = 0;
	thread->was_woken = thread->has_waker = false;
	if (!(blocked | runnable))
		return false;
	*ret = (struct wait_report){ blocked,	     runnable,	    length,
				     thread->ran_ns, thread->turns, .has_waker = has_waker };
	thread->ran_ns = thread->turns = 0;
	return true;
}

// One moment ends a turn and a wait, as in the scheduler's own accounts. The rest of the switch is
// the arriving thread's running time, and its clock samples it.
SEC("tp_btf/sched_switch")
int on_switch(struct switch_arguments *context)
{
	struct arrival *arrival = bpf_map_lookup_elem(&arrivals, &(__u32){ 0 });

	if (!arrival)
		return 0;
	if (arrival->report.key)
		__sync_fetch_and_add(&variables.reports_missed, 1);
	arrival->report.key = 0;
	__u64 from = address_of(context->from, &arrival->address);
	__u64 to = address_of(context->to, &arrival->address);
	enum state state =
		context->is_preempted || LOADED_STATE(context->from) == 0 ? RUNNABLE : BLOCKED;
	struct waiting_thread *leaving = find_thread(from);
	__u64 now = 0;

	if (leaving && context->from->exit_state)
		forget(from);
	else if (leaving)
		begin_wait(leaving, state, now = bpf_ktime_get_ns());
	else if (settings.target.scope != FOLLOW_TASKS && context->from->pid)
		follow_if_in_scope(from, state);
	struct waiting_thread *arriving = find_thread(to);

	if (arriving && end_wait(arriving, now ?: bpf_ktime_get_ns(), &arrival->report) &&
	    !has_left_scope(to))
		arrival->report.key = context->to->pid;
	return 0;
}

SEC("raw_tp/sched_waking")
int on_waking(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	struct waiting_thread *thread = find_thread(task);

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
	struct arrival *arrival = bpf_map_lookup_elem(&arrivals, &(__u32){ 0 });

	if (!arrival || !arrival->report.key)
		return 0;
	bool is_sent = send(context, &arrival->report);

	arrival->report.key = 0;
	if (is_sent)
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
	const struct waiting_thread *thread = find_thread(task);

	if (!thread || thread->awaits_exec || has_ended((void *)task))
		return SAMPLE_IS_TAKEN;
	return pass_sample_on(context);
}

// Unlike sched_process_fork, it also sees the threads that io_uring starts.
SEC("raw_tp/task_newtask")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	__u64 parent = bpf_get_current_task(), child = context->args[0];

	if (settings.inherit && find_thread(parent))
		return follow(child, RUNNABLE, false);
	list_pid((void *)child, false);
	return follow_if_in_scope(child, RUNNABLE);
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	struct waiting_thread *thread = find_thread(task);

	if (thread)
		thread->awaits_exec = false;
	return 0;
}

// Where the kernel did not report its last switch.
SEC("raw_tp/sched_process_free")
int on_task_freed(struct bpf_raw_tracepoint_args *context)
{
	return forget(context->args[0]);
}

static __always_inline void follow_if_wanted(struct task_struct *task, __u64 key)
{
	__u32 tid = tid_in_namespace((void *)key, settings.target.pid_namespace);
	__u32 *awaits_exec = bpf_map_lookup_elem(&seeds, &tid);
	enum state state = !wants_to_run((void *)key) ? BLOCKED : task->on_cpu ? RUNNING : RUNNABLE;

	if (!awaits_exec && !is_in_scope((void *)key))
		return;
	follow(key, state, awaits_exec && *awaits_exec);
	// Only now, or it could end in between and leave its address to another task.
	if (has_ended((void *)key))
		forget(key);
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
	__u64 now = bpf_ktime_get_ns();

	if (!task)
		return 0;
	__u64 key = address_of(task, &variables.task_address);
	struct waiting_thread *thread = find_thread(key);

	if (!thread && variables.pass == PASS_FOLLOW)
		follow_if_wanted(task, key);
	if (!thread || variables.pass == PASS_FOLLOW || thread->awaits_exec)
		return 0;
	if (variables.pass == PASS_RESTART) {
		thread->since = now;
		thread->blocked_ns = thread->ran_ns = thread->turns = 0;
		return 0;
	}
	__s64 length = now - thread->since;

	if (thread->state == RUNNING || length < (__s64)variables.shortest_reported_ns)
		return 0;
	variables.scratch.length_ns = length;
	variables.scratch.is_runnable = thread->state == RUNNABLE;
	// Where the reader's buffer is full, this runs again for the same task.
	if (!report_open_wait(context, task, key))
		thread->since = now;
	return 0;
}
