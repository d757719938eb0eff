// A thread's time running and on the run queue are exact whenever it is off the CPU, and the rest
// of its life was blocked. So whenever it is found blocked, that stack gets all the blocked time
// that no other has had. The total is exact, and the split is that of the samples.
#include "capture/waits/poller.h"

#include <stdatomic.h>
#include <sys/prctl.h>

#include "base/io.h"
#include "capture/thread.h"
#include "capture/waits/snapshot.h"
#include "host/process/limits.h"
#include "host/process/proc.h"
#include "sample/wait.h"

#define SHORTEST_INTERVAL NSEC_PER_MSEC
#define SHORTEST_WEIGHT (250 * NSEC_PER_USEC)
#define LONGEST_HELD NSEC_PER_SEC

enum {
	ROUNDS_PER_SEARCH = 4,
	// It rests this many times as long as a round took, so that many threads cost no more than
	// few.
	REST_FACTOR = 10,
	PRIORITY = 1,
};

struct watched {
	struct target_thread id;
	uint64_t accounted_until; // Its life up to then is in `seen`, or has been given to a stack.
	struct scheduled_time seen;
	uint64_t queued_reported, running_reported, turns_reported;
	uint64_t turns; // At the last look.

	struct perf_event_header *wait; // The one that it was last seen in, while that lasts.
	struct wait_report report;
	uint64_t wait_seen_at, wait_pc;
	uint64_t wait_turn; // Read before its stack was, so a thread that ran in between shows it.
	bool has_function;
};

struct poller {
	struct poller_options options;
	struct thread thread;
	atomic_bool stopping;
	VEC(struct watched) watched;
	GHashTable *known; // Threads that are watched, and processes that are left out.
	uint64_t searched_at;
	bool met_closed_stack;
};

static void deliver_wait(struct poller *poller, struct watched *thread)
{
	if (!thread->wait)
		return;
	snapshot_amend(poller->options.event, &thread->wait, thread->wait_seen_at, &thread->report);
	if (thread->report.blocked_ns || thread->report.ran_ns)
		poller->options.deliver(poller->options.context, thread->wait_seen_at,
					TAKE(thread->wait));
	g_clear_pointer(&thread->wait, g_free);
	thread->report.blocked_ns = thread->report.ran_ns = 0;
}

static void report_queueing(struct poller *poller, struct watched *thread, uint64_t queued,
			    uint64_t now)
{
	struct snapshot snapshot = { thread->id.pid,
				     thread->id.tid,
				     now,
				     { .runnable_ns = queued - thread->queued_reported,
				       .borrows_stack = true } };

	if (queued < thread->queued_reported + SHORTEST_WEIGHT)
		return;
	thread->queued_reported = queued;
	poller->options.deliver(poller->options.context, now,
				snapshot_take(poller->options.event, &snapshot));
}

// A thread that is found waiting after short turns has spent their kernel time on its way in and
// out of that wait. Of longer turns, the stack is not known.
static void report_running(struct poller *poller, struct watched *thread,
			   struct scheduled_time time, uint64_t now)
{
	uint64_t ran = time.running_ns - MIN(time.running_ns, thread->running_reported);
	struct snapshot snapshot = { thread->id.pid, thread->id.tid, now, { .ran_ns = ran } };

	if (thread->wait && ran <= (time.turns - thread->turns_reported) * WAITS_LONGEST_WAY_NS)
		thread->report.ran_ns += ran;
	else if (ran >= SHORTEST_WEIGHT || (ran && thread->wait))
		poller->options.deliver(poller->options.context, now,
					snapshot_take(poller->options.event, &snapshot));
	else
		return;
	thread->running_reported += ran;
	thread->turns_reported = time.turns;
}

static void begin_wait(struct poller *poller, struct watched *thread,
		       const struct blocked_thread *blocked)
{
	thread->wait = snapshot_take(poller->options.event,
				     &(struct snapshot){ thread->id.pid, thread->id.tid,
							 .sp = blocked->sp, .pc = blocked->pc });
	// A short wait is over before its function can be read, and is taken to be like the last.
	if (blocked->pc != thread->wait_pc)
		thread->report.reason = WAIT_OTHER;
	thread->has_function = false;
	thread->wait_pc = blocked->pc;
	thread->wait_turn = thread->turns;
	poller->met_closed_stack |= !blocked->pc;
}

// False once the thread is gone.
static bool look_at(struct poller *poller, struct watched *thread)
{
	struct blocked_thread blocked;
	bool is_blocked = proc_blocked_thread(thread->id.tid,
					      !thread->wait || !thread->has_function, &blocked);
	struct scheduled_time time = proc_scheduled_time(thread->id.tid);
	uint64_t now = sample_clock_now(poller->options.clock);

	if (is_blocked && thread->wait && time.turns != thread->wait_turn) {
		deliver_wait(poller, thread);
		thread->turns = time.turns;
		is_blocked = proc_blocked_thread(thread->id.tid, true, &blocked);
	}
	if (!is_blocked || thread->report.blocked_ns >= LONGEST_HELD)
		deliver_wait(poller, thread);
	if (is_blocked && !thread->wait)
		begin_wait(poller, thread, &blocked);
	// The kernel names none while the thread is on a run queue, where it may stay after it
	// blocks.
	if (is_blocked && *blocked.function) {
		thread->report.reason = wait_reason_in(blocked.function);
		thread->has_function = true;
	}
	thread->turns = time.turns;
	if (!time.turns)
		return !kill(thread->id.tid, 0) && time.turns == thread->seen.turns;
	report_queueing(poller, thread, time.queued_ns, now);
	report_running(poller, thread, time, now);
	if (!is_blocked)
		return true;
	thread->accounted_until +=
		time.running_ns - thread->seen.running_ns + time.queued_ns - thread->seen.queued_ns;
	thread->report.blocked_ns += now - MIN(now, thread->accounted_until);
	thread->accounted_until = MAX(thread->accounted_until, now);
	thread->seen = time;
	thread->wait_seen_at = now;
	return true;
}

static void watch(struct poller *poller, struct target_thread id, bool is_new)
{
	if (!g_hash_table_add(poller->known, GINT_TO_POINTER(id.tid)))
		return;
	struct scheduled_time time = proc_scheduled_time(id.tid);
	uint64_t now = sample_clock_now(poller->options.clock);
	struct watched thread = { id,	      now,	 time, time.queued_ns, time.running_ns,
				  time.turns, time.turns };

	// It was born since the last search: in the middle, for all we know.
	if (is_new)
		thread = (struct watched){ id, now - MAX((now - poller->searched_at) / 2,
							 time.running_ns + time.queued_ns) };
	vec_push(&poller->watched, thread);
}

static void search(struct poller *poller, bool is_first)
{
	for (size_t i = 0; i < poller->watched.count; i++) {
		struct target_thread id = poller->watched.items[i].id;
		AUTO(vec_clear) pid_list children = proc_children(id.pid, id.tid);
		AUTO(vec_clear)
		pid_list threads = id.pid == id.tid ? proc_threads(id.pid) : (pid_list){ 0 };

		for (guint j = 0; j < threads.count; j++)
			watch(poller, (struct target_thread){ id.pid, threads.items[j] },
			      !is_first);
		for (guint j = 0; j < children.count; j++) {
			pid_t child = children.items[j];

			// No event follows a child that was there before, unless it is a target
			// itself.
			if (is_first && !poller->options.has_followed_children)
				g_hash_table_add(poller->known, GINT_TO_POINTER(child));
			else
				watch(poller, (struct target_thread){ child, child }, !is_first);
		}
	}
	poller->searched_at = sample_clock_now(poller->options.clock);
}

static void look_at_all(struct poller *poller)
{
	for (size_t i = poller->watched.count; i-- > 0;) {
		struct watched *thread = &poller->watched.items[i];

		if (look_at(poller, thread))
			continue;
		deliver_wait(poller, thread);
		g_hash_table_remove(poller->known, GINT_TO_POINTER(thread->id.tid));
		*thread = poller->watched.items[--poller->watched.count];
	}
}

static void *poll_threads(void *argument)
{
	struct poller *poller = argument;

	thread_make_realtime(PRIORITY);
	prctl(PR_SET_TIMERSLACK, 1); // Or it would wake along with the sleeps that it samples.
	for (unsigned int round = 1; !poller->stopping; round++) {
		uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		if (poller->options.inherit && round % ROUNDS_PER_SEARCH == 0)
			search(poller, false);
		look_at_all(poller);
		uint64_t rest = MAX(SHORTEST_INTERVAL,
				    REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start));

		g_usleep((gulong)(g_random_double_range(0.5, 1.5) * (double)rest / NSEC_PER_USEC));
	}
	look_at_all(poller);
	return NULL;
}

struct error *poller_start(const struct poller_options *options, struct poller **ret)
{
	struct poller *poller = *ret = g_new0(struct poller, 1);

	poller->options = *options;
	poller->known = g_hash_table_new(NULL, NULL);
	poller->searched_at = sample_clock_now(options->clock);
	for (size_t i = 0; i < options->thread_count; i++)
		watch(poller, options->threads[i], false);
	if (options->inherit)
		search(poller, true);
	return thread_start(&poller->thread, "wait-polling", poll_threads, poller);
}

bool poller_stop(struct poller *poller)
{
	if (!poller)
		return false;
	poller->stopping = true;
	thread_join(&poller->thread);
	vec_for_each(thread, &poller->watched)
		deliver_wait(poller, thread);
	bool met_closed_stack = poller->met_closed_stack;

	vec_free(&poller->watched);
	g_hash_table_unref(poller->known);
	g_free(poller);
	return met_closed_stack;
}
