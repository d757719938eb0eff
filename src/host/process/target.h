// Turns -p, -t, -u and -G into the threads and cgroups to open events on.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

// Each is the flag's argument as typed, or NULL.
struct target_request {
	const char *pids, *tids; // Comma-separated numbers.
	const char *user;	 // A name or a number.
	const char *cgroups;	 // Comma-separated paths below the cgroup mount; may be empty.
	bool descendants;	 // With `pids`: also their children, and so on.
};

struct target_thread {
	pid_t pid, tid;
};

typedef VEC(struct target_thread) thread_list;

struct target_cgroup {
	char *name;
	int fd; // -1 for an empty entry of the list, which means "no cgroup" for its event.
};

struct target {
	struct target_thread *threads; // Distinct, sorted by pid and then tid.
	size_t thread_count;
	struct target_cgroup *cgroups; // In the order given.
	size_t cgroup_count;
	VEC(pid_t) left_out;  // The descendants of -p, unless they were asked for.
	bool whole_processes; // False for -t, which names single threads.
};

// Visits every cgroup, by its path from the root ("/" for that) and the id that samples give.
void target_visit_cgroups(void (*visit)(const char *path, uint64_t id, void *context),
			  void *context);

// Replaces each regular expression in a list of cgroups by those that it matches.
struct error *target_expand_cgroups(const char *list, char **ret);

// Fails if a named process, thread, user or cgroup does not exist. Threads may still vanish later.
struct error *target_resolve(const struct target_request *request, struct target *ret);
void target_deinit(struct target *target);

// Whether any of the target's processes (threads, for -t) still runs. Zombies do not.
bool target_alive(const struct target *target);
