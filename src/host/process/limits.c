#include "host/process/limits.h"

#include <glib.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	CALLING_THREAD = 0
};

static void raise_to_hard_limit(int resource)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit))
		setrlimit(resource, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

void limits_raise(void)
{
	raise_to_hard_limit(RLIMIT_NOFILE);
	raise_to_hard_limit(RLIMIT_MEMLOCK);
}

void thread_make_favoured(void)
{
	setpriority(PRIO_PROCESS, CALLING_THREAD, PRIO_MIN);
}

// From Linux 6.12 on, a waking thread with a shorter slice goes ahead of the one that runs. It
// needs no privilege, and older kernels ignore it.
static void ask_for_short_slices(void)
{
	// The kernel's struct sched_attr, whose header clashes with the C library's.
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = { .size = sizeof(attr),
		   .policy = SCHED_OTHER,
		   .nice = getpriority(PRIO_PROCESS, CALLING_THREAD),
		   .runtime = 100000 };

	syscall(SYS_sched_setattr, 0, &attr, 0);
}

bool thread_keep_on_cpu(pid_t thread, int cpu)
{
	cpu_set_t only[CPU_LIST_MAX / CPU_SETSIZE] = { 0 };

	CPU_SET_S(cpu, sizeof(only), only);
	return !sched_setaffinity(thread, sizeof(only), only);
}

bool thread_make_realtime(int priority)
{
	if (!pthread_setschedparam(pthread_self(), SCHED_FIFO,
				   &(struct sched_param){ .sched_priority = priority }))
		return true;
	ask_for_short_slices();
	thread_make_favoured(); // Containers often allow this and not the other.
	return false;
}

// Pushing another task off its CPU would only send that task to the one that we leave.
static bool every_task_could_have_a_cpu(int cpu_count)
{
	g_autofree char *load = NULL;
	g_auto(GStrv) words = g_file_get_contents("/proc/loadavg", &load, NULL, NULL) ?
				      g_strsplit(load, " ", 4) :
				      NULL;

	return words && g_strv_length(words) == 4 && strtol(words[3], NULL, 10) <= cpu_count;
}

void thread_step_aside(const struct cpu_list *crowded)
{
	cpu_set_t allowed, spare;

	if (!cpu_list_has(crowded, sched_getcpu()) ||
	    sched_getaffinity(0, sizeof(allowed), &allowed))
		return;
	spare = allowed;
	CPU_LIST_FOR_EACH(cpu, crowded)
		CPU_CLR(cpu, &spare);
	if (CPU_COUNT(&spare) && every_task_could_have_a_cpu(CPU_COUNT(&allowed)) &&
	    !sched_setaffinity(0, sizeof(spare), &spare))
		sched_setaffinity(0, sizeof(allowed), &allowed);
}
