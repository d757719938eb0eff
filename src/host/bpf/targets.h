// Which tasks a set of BPF programs follows. Both sides of the kernel's boundary include this.
#pragma once

#include <linux/types.h>

enum followed_scope {
	FOLLOW_TASKS, // Those that are asked for by id, and what they start.
	FOLLOW_ALL,
	FOLLOW_CGROUP,
};

struct followed_target {
	__u64 cgroup_id;
	__u32 scope;
	__u32 pid_namespace; // Of the ids.
};

#ifndef __bpf__
#include "base/error.h"

// `cgroup_fd` is a folder, for FOLLOW_CGROUP.
struct error *followed_target_of(enum followed_scope scope, int cgroup_fd,
				 struct followed_target *ret);
#endif
