// The few kernel fields that the BPF programs read. libbpf relocates them by name (CO-RE).
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	__u64 id;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
};

struct mm_struct {
	unsigned long start_code, end_code, start_stack;
};

#define PF_VCPU 1
#define PF_EXITING 4
#define PF_KTHREAD 0x200000

struct task_struct {
	unsigned int __state; // NOLINT: the kernel's name. Zero while the task wants to run.
	unsigned int flags;
	unsigned int on_cpu; // Unsigned, so that libbpf may fit the load to this kernel's width.
	int pid, exit_state;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	struct mm_struct *mm;
};

// Where each architecture keeps the pointer to a thread's own storage.
struct thread_struct___x86 {
	unsigned long fsbase;
};

struct task_struct___x86 {
	struct thread_struct___x86 thread;
};

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___arm64 {
	struct thread_struct___arm64 thread;
};

struct task_struct___before_5_14 {
	long state;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct irqaction {
	const char *name;
};

#pragma clang attribute pop

enum bpf_func_id___5_11 {
	BPF_FUNC_get_current_task_btf___5_11,
};

enum bpf_func_id___5_15 {
	BPF_FUNC_task_pt_regs___5_15,
};

enum cgroup_subsys_id {
	perf_event_cgrp_id,
};
