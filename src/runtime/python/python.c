// CPython keeps its frames on the heap, where no copy of the stack reaches. BPF reads them as each
// sample is taken. Without it, a thread polls them, and a sample takes the nearest reading.
#include <stdatomic.h>

#include "base/io.h"
#include "base/lock_guard.h"
#include "host/bpf/targets.h"
#include "host/process/proc.h"
#include "runtime/python/build.h"
#include "runtime/python/stacks.h"
#include "runtime/runtime.h"

#define POLL_NS NSEC_PER_MSEC
#define FARTHEST_POLL_NS (5 * NSEC_PER_MSEC)
// Another process's CPU time moves only with the tick.
#define LONGEST_TICK_NS (12 * NSEC_PER_MSEC)
// How long a sample may take to come, and how far a wait may come behind the samples.
#define MEMORY_NS (5 * NSEC_PER_SEC)
#define WAITS_LAG_NS NSEC_PER_SEC

enum {
	RING_BYTES_FOR_EACH_CPU = 1 << 20,
	MOST_BUILDS = 4096,
};

struct interpreter {
	uint64_t start; // Of the mapping that it is in.
	struct python_process process;
	uint64_t token; // 0 until its exec is done.
	uint64_t cpu_ns, ran_at;
	GQueue polls;
};

struct python {
	struct runtimes *owner;
	const struct runtimes_options *options;
	python_chain chain;
	bool is_expected;
	atomic_bool is_settled, is_ending;
	atomic_size_t interpreter_count;

	pthread_mutex_t lock; // Guards the rest.
	pthread_cond_t loaded;
	GHashTable *builds;	  // By the binary's index.
	GHashTable *interpreters; // By pid.
	struct python_stacks stacks;
	pthread_t reader;
	bool has_reader, has_loaded;
	struct programs *programs; // NULL where BPF cannot be had.
	volatile uint64_t *epoch;
};

static void interpreter_destroy(void *item)
{
	g_queue_clear_full(&((struct interpreter *)item)->polls, python_poll_destroy);
	g_free(item);
}

static void *create(struct runtimes *owner)
{
	struct python *python = g_new(struct python, 1);

	*python = (struct python){ owner,
				   runtimes_options(owner),
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .loaded = PTHREAD_COND_INITIALIZER,
				   .builds = g_hash_table_new_full(NULL, NULL, NULL, g_free),
				   .interpreters = g_hash_table_new_full(NULL, NULL, NULL,
									 interpreter_destroy) };
	python_stacks_init(&python->stacks, python->options->pool);
	return python;
}

static void destroy(void *state)
{
	struct python *python = state;

	python->is_ending = true;
	if (python->has_reader)
		pthread_join(python->reader, NULL);
	programs_close(python->programs);
	g_hash_table_unref(python->builds);
	g_hash_table_unref(python->interpreters);
	python_stacks_clear(&python->stacks);
	vec_free(&python->chain);
	g_free(python);
}

static struct error *load(struct python *python, struct programs **ret)
{
	const struct runtimes_options *options = python->options;
	const struct map_size sizes[] = {
		{ "reports", hooks_ring_size(options->cpu_count, RING_BYTES_FOR_EACH_CPU) }, { 0 }
	};
	const char *left_out[4] = { 0 }, **next = left_out;
	struct followed_target target;
	struct error *err = followed_target_of(FOLLOW_ALL, -1, &target);

	if (!options->hooks)
		*next++ = "on_sample";
	if (!options->waits) {
		*next++ = "on_wait";
		*next = "on_switch_wait";
	}
	if (err ||
	    (err = programs_load(
		     &(struct programs_request){
			     PROGRAMS_OF_PYTHON, &(struct python_settings){ target.pid_namespace },
			     sizeof(struct python_settings), sizes,
			     options->hooks ? *options->hooks->stubs : options->waits, left_out },
		     ret)))
		return err;
	if (!programs_open_reports(*ret, python_stacks_take, &python->stacks))
		return error_os(errno, "map a ring buffer");
	int status = !options->waits							    ? 0 :
		     programs_chain(options->waits, "after_tracepoint", 0, *ret, "on_wait") ?:
				       programs_chain(options->waits, "after_kprobe", 0, *ret,
						      "on_switch_wait");

	if (status)
		return error_os(-status, "follow the reports of waits");
	return options->hooks ? hooks_plug_in(options->hooks, HOOK_PYTHON, *ret, "on_sample") :
				NULL;
}

static void tell_kernel(void *pid, void *item, void *state)
{
	const struct interpreter *interpreter = item;
	const struct python *python = state;

	if (python->programs && interpreter->token)
		programs_map_set(python->programs, "images", &interpreter->token,
				 &interpreter->process);
}

static void poll_now(struct python *python, int32_t pid, struct interpreter *interpreter)
{
	struct python_poll *poll = python_poll_take(&python->stacks, &(struct memory){ pid },
						    &interpreter->process, interpreter->token);

	if (poll)
		g_queue_push_tail(&interpreter->polls, poll);
	else if (errno == EPERM)
		runtimes_notice(
			python->owner,
			"Python's frames are missing, as this user may not read its memory; "
			"run it as the command, or see kernel.yama.ptrace_scope");
}

static void poll_if_it_ran(void *pid, void *item, void *state)
{
	struct interpreter *interpreter = item;
	struct python_poll *last = g_queue_peek_tail(&interpreter->polls);
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	clockid_t clock;

	if (!interpreter->token || clock_getcpuclockid(GPOINTER_TO_INT(pid), &clock))
		return;
	uint64_t cpu_ns = clock_ns(clock);

	interpreter->ran_at = cpu_ns != interpreter->cpu_ns ? now : interpreter->ran_at;
	interpreter->cpu_ns = cpu_ns;
	if (!last || now - interpreter->ran_at < LONGEST_TICK_NS)
		poll_now(state, GPOINTER_TO_INT(pid), interpreter);
	else
		last->until = MAX(last->until, now - LONGEST_TICK_NS / 2);
}

static void *read_frames(void *state)
{
	struct python *python = state;
	const struct runtimes_options *options = python->options;
	struct programs *programs = NULL;
	AUTO(error_freep)
	struct error *err = options->hooks || options->waits ? load(python, &programs) : NULL;

	if (err) {
		runtimes_notice(python->owner, "BPF cannot read Python's frames: %s", err->message);
		g_clear_pointer(&programs, programs_close);
	}
	pthread_mutex_lock(&python->lock);
	python->programs = programs;
	python->epoch = programs ? programs_map_memory(programs, ".bss") : NULL;
	python->has_loaded = true;
	g_hash_table_foreach(python->interpreters, tell_kernel, python);
	pthread_cond_broadcast(&python->loaded);
	pthread_mutex_unlock(&python->lock);
	while ((!programs || options->has_unhooked_samples) && !python->is_ending) {
		uint64_t began = clock_ns(CLOCK_MONOTONIC);

		pthread_mutex_lock(&python->lock);
		g_hash_table_foreach(python->interpreters, poll_if_it_ran, python);
		pthread_mutex_unlock(&python->lock);
		// It takes a quarter of a CPU at most.
		uint64_t pause = MAX(3 * (clock_ns(CLOCK_MONOTONIC) - began),
				     python->interpreter_count ? POLL_NS : 10 * POLL_NS);

		g_usleep(MIN(pause, NSEC_PER_SEC / 4) / NSEC_PER_USEC);
	}
	return NULL;
}

// It must not have the real-time priority of the thread that first sees an interpreter.
static void start_reader(struct python *python)
{
	pthread_attr_t plain;

	if (python->has_reader || !python->is_settled)
		return;
	pthread_attr_init(&plain);
	pthread_attr_setinheritsched(&plain, PTHREAD_EXPLICIT_SCHED);
	python->has_reader = !pthread_create(&python->reader, &plain, read_frames, python);
	pthread_attr_destroy(&plain);
}

static void prepare(void *state, const char *program, char *const *command, char ***environment)
{
	((struct python *)state)->is_expected = g_str_has_prefix(program, "python");
}

static void settle(void *state)
{
	struct python *python = state;
	LOCK_GUARD(&python->lock);

	python->is_settled = true;
	if (python->options->wants_frames && (python->is_expected || python->interpreter_count))
		start_reader(python);
	while (python->has_reader && !python->has_loaded)
		pthread_cond_wait(&python->loaded, &python->lock);
}

static struct python_build build_of(struct python *python, struct binary *binary)
{
	void *key = GSIZE_TO_POINTER(binary_index(binary));
	struct python_build *build = g_hash_table_lookup(python->builds, key);

	if (build)
		return *build;
	build = g_new0(struct python_build, 1);
	if (python_may_be_in(binary))
		*build = python_build_of(binary);
	if (g_hash_table_size(python->builds) >= MOST_BUILDS)
		g_hash_table_remove_all(python->builds);
	g_hash_table_insert(python->builds, key, build);
	return *build;
}

static gboolean has_token(void *pid, void *interpreter, void *token)
{
	return ((const struct interpreter *)interpreter)->token == *(const uint64_t *)token;
}

static void remove_interpreter(struct python *python, int32_t pid)
{
	const struct interpreter *interpreter =
		g_hash_table_lookup(python->interpreters, GINT_TO_POINTER(pid));
	uint64_t token = interpreter ? interpreter->token : 0;

	g_hash_table_remove(python->interpreters, GINT_TO_POINTER(pid));
	python->interpreter_count = g_hash_table_size(python->interpreters);
	if (token && python->programs &&
	    !g_hash_table_find(python->interpreters, has_token, &token))
		programs_map_delete(python->programs, "images", &token);
}

static void find_token(struct python *python, int32_t pid, struct interpreter *interpreter)
{
	struct proc_image image;

	if (!interpreter->token && proc_image(pid, &image)) {
		interpreter->token =
			image_token(image.start_code, image.end_code, image.start_stack);
		tell_kernel(NULL, interpreter, python);
	}
}

static struct interpreter *add_interpreter(struct python *python, int32_t pid,
					   const struct mapping *home,
					   const struct python_build *build)
{
	struct interpreter *interpreter = g_new(struct interpreter, 1);
	uint64_t bias;

	mapping_load_bias(home, &bias);
	*interpreter = (struct interpreter){ home->start, build->at_link_time };
	interpreter->process.runtime += bias;
	interpreter->process.code_type += bias;
	remove_interpreter(python, pid);
	g_hash_table_insert(python->interpreters, GINT_TO_POINTER(pid), interpreter);
	python->interpreter_count++;
	start_reader(python);
	return interpreter;
}

static void mapped(void *state, int32_t pid, const struct mapping *mapping)
{
	struct python *python = state;

	if (!python->options->wants_frames)
		return;
	LOCK_GUARD(&python->lock);
	struct python_build build = build_of(python, mapping->binary);
	struct interpreter *interpreter =
		build.kind == PYTHON_KNOWN ?
			add_interpreter(python, pid, mapping, &build) :
			g_hash_table_lookup(python->interpreters, GINT_TO_POINTER(pid));

	// A program is mapped before its exec is done, and its libraries after.
	if (interpreter)
		find_token(python, pid, interpreter);
}

static void exited(void *state, int32_t pid)
{
	struct python *python = state;

	if (!python->interpreter_count)
		return;
	LOCK_GUARD(&python->lock);
	remove_interpreter(python, pid);
}

static void forget_polls(void *pid, void *item, void *before)
{
	GQueue *polls = &((struct interpreter *)item)->polls;

	while (polls->length > 1 &&
	       ((struct python_poll *)polls->head->data)->until < *(uint64_t *)before)
		python_poll_destroy(g_queue_pop_head(polls));
}

static void attend(void *state)
{
	struct python *python = state;
	uint64_t now = clock_ns(CLOCK_MONOTONIC), before = now - MIN(now, MEMORY_NS);
	LOCK_GUARD(&python->lock);

	if (python->programs)
		programs_consume(python->programs);
	python_stacks_forget(&python->stacks, before);
	g_hash_table_foreach(python->interpreters, forget_polls, &before);
	if (python->epoch)
		*python->epoch = python->stacks.epoch;
}

static void waits(void *state, int32_t pid, uint64_t time)
{
	struct python *python = state;
	LOCK_GUARD(&python->lock);
	struct interpreter *interpreter =
		g_hash_table_lookup(python->interpreters, GINT_TO_POINTER(pid));
	const struct python_poll *last =
		interpreter ? g_queue_peek_tail(&interpreter->polls) : NULL;

	if (!interpreter || (last && last->until >= time))
		return;
	poll_now(python, pid, interpreter);
	if (last != g_queue_peek_tail(&interpreter->polls))
		((struct python_poll *)g_queue_peek_tail(&interpreter->polls))->from = time;
}

static bool accepts(void *state, struct binary *binary)
{
	struct python *python = state;
	LOCK_GUARD(&python->lock);

	return build_of(python, binary).kind != PYTHON_NONE;
}

static uint64_t distance_from(const struct python_poll *poll, uint64_t time)
{
	return time < poll->from ? poll->from - time : time - MIN(time, poll->until);
}

static const struct python_stack *nearest_polled(struct interpreter *interpreter,
						 const struct perf_sample *sample)
{
	const struct python_poll *nearest = NULL;
	uint64_t before = sample->time - MIN(sample->time, WAITS_LAG_NS);

	forget_polls(NULL, interpreter, &before);
	for (const GList *link = interpreter->polls.tail; link; link = link->prev) {
		if (nearest &&
		    distance_from(link->data, sample->time) > distance_from(nearest, sample->time))
			break;
		nearest = link->data;
	}
	return nearest && distance_from(nearest, sample->time) <= FARTHEST_POLL_NS ?
		       python_poll_thread(nearest, sample->pid == sample->tid,
					  unwind_stack_pointer(sample)) :
		       NULL;
}

static void amend(void *state, const struct mapping *home, struct perf_sample *sample)
{
	struct python *python = state;
	LOCK_GUARD(&python->lock);
	struct python_build build = build_of(python, home->binary);
	struct interpreter *interpreter =
		g_hash_table_lookup(python->interpreters, GINT_TO_POINTER(sample->pid));
	struct interpreter_code code = { home->start, home->end,
					 .evaluator_size = build.evaluator_size };

	if (build.kind != PYTHON_KNOWN) {
		runtimes_notice(python->owner,
				"%s has only native frames: it is not CPython 3.9 to 3.14, "
				"64-bit and with its global lock",
				binary_short_name(home->binary));
		return;
	}
	// One that was forked, or was there before us.
	if (!interpreter)
		interpreter = add_interpreter(python, sample->pid, home, &build);
	find_token(python, sample->pid, interpreter);
	mapping_load_bias(home, &code.evaluator);
	code.evaluator += build.evaluator;
	const struct python_stack *stack = python_stacks_exact(&python->stacks, sample);

	if (!stack && count_evaluators(sample, &code) &&
	    (stack = nearest_polled(interpreter, sample)) &&
	    (!python->programs || python->options->has_unhooked_samples))
		runtimes_notice(python->owner,
				"Python's frames are an estimate: they were polled about every "
				"millisecond, not read at each sample (%s)",
				geteuid() ? "root gets that" :
					    "BPF does that for a timer or a hardware event");
	if (stack ? !python_stacks_merge(&python->stacks, stack, &code, sample, &python->chain) :
		    count_evaluators(sample, &code) > 0)
		sample->marks |= MARK_RUNTIME_MISSED;
}

const struct runtime python_runtime = { create, destroy, prepare, settle,  mapped,
					exited, attend,	 waits,	  accepts, .amend = amend };
