#include "runtime/python/stacks.h"

#include "base/io.h"
#include "host/bpf/python_walk.h"
#include "unwind/unwind.h"

// Between a sample's time and that of the program that ran for it, or for its wait.
#define LONGEST_LAG_NS (200 * NSEC_PER_USEC)
// Samples that interrupt the report of a wait have their stacks read before its own.
#define LONGEST_INTERRUPTION_NS (10 * NSEC_PER_MSEC)

enum {
	MOST_CODES = 50000
};

static GHashTable *new_codes(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void free_queue(void *queue)
{
	g_queue_free_full(queue, g_free);
}

void python_stacks_init(struct python_stacks *stacks, struct binaries *pool)
{
	*stacks = (struct python_stacks){ pool, new_codes(), new_codes(),
					  .exact = g_hash_table_new_full(NULL, NULL, NULL,
									 free_queue) };
}

void python_stacks_clear(struct python_stacks *stacks)
{
	g_hash_table_unref(stacks->codes);
	g_hash_table_unref(stacks->older_codes);
	g_hash_table_unref(stacks->exact);
	g_free(stacks->walk);
}

static const struct known_code *code_of(const struct python_stacks *stacks, uint64_t key)
{
	return g_hash_table_lookup(stacks->codes, GSIZE_TO_POINTER(key)) ?:
		       g_hash_table_lookup(stacks->older_codes, GSIZE_TO_POINTER(key));
}

static void take_code(struct python_stacks *stacks, const struct python_code *report,
		      const struct memory *memory)
{
	struct known_code *code = code_of(stacks, report->key) ?
					  NULL :
					  known_code_create(report, memory, stacks->pool);

	if (code)
		g_hash_table_insert(stacks->codes, GSIZE_TO_POINTER(report->key), code);
}

static size_t size_of(const struct python_stack *stack)
{
	return offsetof(struct python_stack, frames) + stack->count * sizeof(*stack->frames);
}

int python_stacks_take(void *context, void *report, size_t size)
{
	struct python_stacks *stacks = context;
	const struct python_stack *stack = report;
	const struct python_code *code = report;

	if (stack->kind == PYTHON_CODE) {
		take_code(stacks, code, &(struct memory){ (int32_t)code->pid });
		return 0;
	}
	GQueue *queue = g_hash_table_lookup(stacks->exact, GUINT_TO_POINTER(stack->tid));

	if (!queue)
		g_hash_table_insert(stacks->exact, GUINT_TO_POINTER(stack->tid),
				    queue = g_queue_new());
	g_queue_push_tail(queue, g_memdup2(stack, size));
	return 0;
}

static gboolean drop_older(void *tid, void *queue, void *before)
{
	for (const struct python_stack *stack;
	     (stack = g_queue_peek_head(queue)) && stack->time < *(uint64_t *)before;)
		g_free(g_queue_pop_head(queue));
	return g_queue_is_empty(queue);
}

void python_stacks_forget(struct python_stacks *stacks, uint64_t before)
{
	g_hash_table_foreach_remove(stacks->exact, drop_older, &before);
	if (g_hash_table_size(stacks->codes) < MOST_CODES)
		return;
	g_hash_table_unref(stacks->older_codes);
	stacks->older_codes = stacks->codes;
	stacks->codes = new_codes();
	stacks->epoch++;
}

static uint64_t distance(const struct python_stack *stack, uint64_t time)
{
	return time < stack->since ? stack->since - time : time - MIN(time, stack->time);
}

const struct python_stack *python_stacks_exact(struct python_stacks *stacks,
					       const struct perf_sample *sample)
{
	GQueue *queue = g_hash_table_lookup(stacks->exact, GINT_TO_POINTER(sample->tid));
	uint64_t earliest = sample->time - MIN(sample->time, LONGEST_LAG_NS);
	const struct python_stack *nearest = NULL;

	// A wait that has not ended is reported ahead of its time.
	if (queue && !sample->raw_size)
		drop_older(NULL, queue, &earliest);
	for (const GList *link = queue ? queue->head : NULL; link; link = link->next) {
		const struct python_stack *stack = link->data;

		if (stack->since >
		    sample->time + (sample->raw_size ? LONGEST_INTERRUPTION_NS : LONGEST_LAG_NS))
			break;
		if (distance(stack, sample->time) <= LONGEST_LAG_NS &&
		    (!nearest || distance(stack, sample->time) < distance(nearest, sample->time)))
			nearest = stack;
	}
	return nearest;
}

struct polling {
	struct python_stacks *stacks;
	const struct memory *memory;
};

PYTHON_INLINE bool python_read(const struct python_walk *walk, void *to, __u32 size, __u64 from)
{
	return memory_read(((const struct polling *)walk->context)->memory, from, to, size);
}

PYTHON_INLINE bool python_knows_code(const struct python_walk *walk, __u64 key)
{
	return code_of(((const struct polling *)walk->context)->stacks, key);
}

PYTHON_INLINE void python_report_code(struct python_walk *walk, __u32 size)
{
	const struct polling *polling = walk->context;

	take_code(polling->stacks, &walk->code, polling->memory);
}

struct python_poll *python_poll_take(struct python_stacks *stacks, const struct memory *memory,
				     const struct python_process *process, uint64_t token)
{
	struct python_walk *walk = stacks->walk = stacks->walk ?: g_new0(struct python_walk, 1);
	struct polling polling = { stacks, memory };
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	size_t turns =
		16 * (size_t)PYTHON_MOST_FRAMES; // Bounds the time that a ring of frames takes.

	if (!memory_read(memory, process->runtime, &(char){ 0 }, 1))
		return NULL;
	struct python_poll *poll = g_new(struct python_poll, 1);

	*poll = (struct python_poll){ now, now, g_ptr_array_new_with_free_func(g_free) };
	walk->process = *process;
	walk->context = &polling;
	walk->salt = token ^ (uint64_t)memory->pid << 32 ^ stacks->epoch << 56;
	for (uint64_t thread = python_first_thread(walk);
	     poll->threads->len < PYTHON_MOST_THREADS && python_read_thread(walk, thread);) {
		thread = python_field(walk->frame_words, process->layout.thread_next);
		walk->stack.thread_id = python_field(walk->frame_words, process->layout.thread_id);
		python_begin(walk);
		while (turns && python_step(walk))
			turns--;
		g_ptr_array_add(poll->threads, g_memdup2(&walk->stack, size_of(&walk->stack)));
	}
	walk->context = NULL;
	return poll;
}

void python_poll_destroy(void *poll)
{
	g_ptr_array_unref(((struct python_poll *)poll)->threads);
	g_free(poll);
}

// The C library keeps a thread's descriptor at the top of its stack, but not so the main thread's.
const struct python_stack *python_poll_thread(const struct python_poll *poll, bool is_main,
					      uint64_t sp)
{
	const uint64_t largest_stack = 1 << 28;
	const struct python_stack *nearest = NULL;

	if (is_main)
		return poll->threads->len ? poll->threads->pdata[poll->threads->len - 1] : NULL;
	for (guint i = 0; i + 1 < poll->threads->len; i++) {
		const struct python_stack *stack = poll->threads->pdata[i];

		if (stack->thread_id - sp < (nearest ? nearest->thread_id - sp : largest_stack))
			nearest = stack;
	}
	return nearest;
}

static bool is_evaluator(const struct interpreter_code *code, uint64_t address, bool is_return)
{
	return address - is_return - code->evaluator < code->evaluator_size;
}

size_t count_evaluators(const struct perf_sample *sample, const struct interpreter_code *code)
{
	size_t count = 0, first = sample_first_user_entry(sample);

	for (size_t i = first; i < sample->chain_count; i++)
		count += is_evaluator(code, sample->chain[i], i > first);
	return count;
}

struct merging {
	const struct python_stacks *stacks;
	const struct python_stack *stack;
	python_chain *chain;
	size_t next; // Of the Python frames.
	bool has_unknown;
};

static void add_runs(struct merging *merging, size_t count)
{
	while (count && merging->next < merging->stack->count) {
		const struct python_frame *frame = &merging->stack->frames[merging->next++];
		const struct known_code *code = code_of(merging->stacks, frame->code);
		uint64_t address = code ? known_code_address(code, frame->instruction) : 0;

		if (address)
			vec_push(merging->chain, address);
		merging->has_unknown |= !code;
		count -= frame->is_entry != 0;
	}
}

// The counts differ at the inner end: an evaluator may not have set its frame up yet, or may be in
// a part that the compiler moved elsewhere. So whole stacks are matched from the root.
bool python_stacks_merge(const struct python_stacks *stacks, const struct python_stack *stack,
			 const struct interpreter_code *code, struct perf_sample *sample,
			 python_chain *room)
{
	struct merging merging = { stacks, stack, room };
	size_t evaluators = count_evaluators(sample, code), runs = 0,
	       first = sample_first_user_entry(sample);
	bool are_whole = stack->is_whole && sample->marks & MARK_STACK_WHOLE;

	for (size_t i = 0; i < stack->count; i++)
		runs += stack->frames[i].is_entry || i + 1 == stack->count;
	size_t idle = are_whole ? evaluators - MIN(evaluators, runs) : 0;
	size_t hidden = are_whole ? runs - MIN(evaluators, runs) : 0;

	room->count = 0;
	for (size_t i = 0; i < sample->chain_count; i++) {
		uint64_t address = sample->chain[i];

		vec_push(room, address);
		if (i < first || address < code->start || address >= code->end)
			continue;
		add_runs(&merging, hidden);
		hidden = 0;
		if (is_evaluator(code, address, i > first) && idle)
			idle--;
		else if (is_evaluator(code, address, i > first))
			add_runs(&merging, 1);
	}
	// Where the native stack is cut, Python's own goes on.
	if (merging.next < stack->count && !are_whole && first < sample->chain_count) {
		if (!evaluators)
			vec_push(room, UNWIND_GAP);
		add_runs(&merging, SIZE_MAX);
	}
	if (merging.has_unknown || merging.next < stack->count)
		return false;
	sample->marks |= room->count > sample->chain_count ? MARK_RUNTIME_FRAMES : 0;
	if (!stack->is_whole)
		sample->marks = (sample->marks & ~MARK_STACK_WHOLE) | MARK_STACK_CUT;
	sample->chain = room->items;
	sample->chain_count = room->count;
	return true;
}
