#include "capture/target_time.h"

static void open_account(struct target_time *time, struct target_thread task, bool left_out)
{
	struct cpu_time now;

	if (proc_cpu_time(task.pid, task.tid, &now))
		vec_push(&time->accounts, (struct task_account){ task, left_out, now, now });
}

void target_time_start(struct target_time *time, const struct target *target)
{
	for (size_t i = 0; i < target->thread_count; i++) {
		struct target_thread thread = target->threads[i];

		if (!target->whole_processes)
			open_account(time, thread, false);
		else if (!i || thread.pid != target->threads[i - 1].pid)
			open_account(time, (struct target_thread){ thread.pid }, false);
	}
	vec_for_each(pid, &target->left_out)
		open_account(time, (struct target_thread){ *pid }, true);
}

void target_time_read(struct target_time *time, struct note_run *run)
{
	run->user_ns = run->system_ns = run->descendants = run->descendants_ns = 0;
	vec_for_each(account, &time->accounts) {
		struct cpu_time now;

		// Less than before is another task's, which has the id now.
		if (proc_cpu_time(account->task.pid, account->task.tid, &now) &&
		    now.user_ns >= account->last.user_ns &&
		    now.system_ns >= account->last.system_ns)
			account->last = now;
		uint64_t user = account->last.user_ns - account->first.user_ns;
		uint64_t system = account->last.system_ns - account->first.system_ns;

		if (account->left_out) {
			run->descendants++;
			run->descendants_ns += user + system;
		} else {
			run->user_ns += user;
			run->system_ns += system;
			run->has_cpu_times = true;
		}
	}
}
