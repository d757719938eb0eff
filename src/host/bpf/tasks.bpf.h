// What the sets of BPF programs share: the headers, and telling which task is which.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel_types.h"
#include "targets.h"

enum {
	MAX_PID_LEVELS = 8,
	MAX_CGROUP_DEPTH = 32,
};

#define FIRST_PID_NAMESPACE 0xeffffffcU // PROC_PID_INIT_INO

#define SHARED(place) (*(volatile typeof(place) *)&(place))
// Keeps the compiler from reasoning about a value in ways that the verifier cannot follow.
#define OPAQUE(variable) asm volatile("" : "+r"(variable))

static __always_inline bool wants_to_run(struct task_struct *task)
{
	if (bpf_core_field_exists(task->__state))
		return !BPF_CORE_READ(task, __state);
	return !BPF_CORE_READ((struct task_struct___before_5_14 *)task, state);
}

// Its state, without a call, where the verifier knows the pointer's type.
#define LOADED_STATE(task)                        \
	(bpf_core_field_exists((task)->__state) ? \
		 (task)->__state :                \
		 ((struct task_struct___before_5_14 *)(task))->state)

// 0 for a task outside that namespace.
static __always_inline __u32 tid_in_namespace(struct task_struct *task, __u32 pid_namespace)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 deepest = BPF_CORE_READ(pid, level);
	char *numbers = (char *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 level = 0; level < MAX_PID_LEVELS && level <= deepest; level++) {
		struct upid *id = (void *)(numbers + level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(id, ns, ns.inum) == pid_namespace)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}

// The running task's, with its process's in the upper half. Each read of the kernel's memory is a
// call, so the first namespace, whose ids a helper gives, saves them all.
static __always_inline __u64 current_ids(__u32 pid_namespace)
{
	if (pid_namespace == FIRST_PID_NAMESPACE)
		return bpf_get_current_pid_tgid();
	struct task_struct *task = (void *)bpf_get_current_task();

	return (__u64)tid_in_namespace(BPF_CORE_READ(task, group_leader), pid_namespace) << 32 |
	       tid_in_namespace(task, pid_namespace);
}

static __always_inline __u64 thread_pointer_of(void *task)
{
	if (bpf_core_field_exists(((struct task_struct___x86 *)task)->thread.fsbase))
		return BPF_CORE_READ((struct task_struct___x86 *)task, thread.fsbase);
	return BPF_CORE_READ((struct task_struct___arm64 *)task, thread.uw.tp_value);
}

static __always_inline struct cgroup_subsys_state *perf_cgroup_of(struct task_struct *task)
{
	int controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgroup_subsys_state *state = NULL;
	char *states = (char *)set + bpf_core_field_offset(set->subsys);

	bpf_probe_read_kernel(&state, sizeof(state), states + controller * sizeof(state));
	return state;
}

static __always_inline bool in_cgroup(struct task_struct *task, __u64 cgroup_id)
{
	struct cgroup_subsys_state *state = perf_cgroup_of(task);

	for (int depth = 0; depth < MAX_CGROUP_DEPTH && state; depth++) {
		if (BPF_CORE_READ(state, cgroup, kn, id) == cgroup_id)
			return true;
		state = BPF_CORE_READ(state, parent);
	}
	return false;
}
