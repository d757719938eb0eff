// The Python stacks that have been read, until their samples come. It does no locking.
#pragma once

#include "base/vec.h"
#include "perfdata/sample.h"
#include "runtime/python/code.h"

struct python_stacks {
	struct binaries *pool;
	// struct known_code by key. The second is what the first was before it grew too large.
	GHashTable *codes, *older_codes;
	uint64_t epoch;
	GHashTable *exact; // A GQueue of struct python_stack by thread, oldest first.
	struct python_walk *walk;
};

void python_stacks_init(struct python_stacks *stacks, struct binaries *pool);
void python_stacks_clear(struct python_stacks *stacks);

// Takes what BPF reports; fits programs_consume().
int python_stacks_take(void *context, void *report, size_t size);
// Drops what is older, and raises the epoch if it has forgotten code.
void python_stacks_forget(struct python_stacks *stacks, uint64_t before);
// The one that BPF read for this sample, or NULL.
const struct python_stack *python_stacks_exact(struct python_stacks *stacks,
					       const struct perf_sample *sample);

// All threads of a process, as they were read from outside.
struct python_poll {
	uint64_t from, until; // On the monotonic clock. The process did not run in between.
	GPtrArray *threads;   // struct python_stack, oldest last.
};

// NULL, with errno set, if the process cannot be read.
struct python_poll *python_poll_take(struct python_stacks *stacks, const struct memory *memory,
				     const struct python_process *process, uint64_t token);
void python_poll_destroy(void *poll);
// The stack of the thread with this stack pointer, or NULL.
const struct python_stack *python_poll_thread(const struct python_poll *poll, bool is_main,
					      uint64_t sp);

// The native frames of the interpreter, as addresses in one process.
struct interpreter_code {
	uint64_t start, end, evaluator, evaluator_size;
};

typedef VEC(uint64_t) python_chain;

size_t count_evaluators(const struct perf_sample *sample, const struct interpreter_code *code);
// Puts each run of Python frames after the native frame that evaluates it. The chain then points
// into `room`. False, with nothing changed, if a frame's code is not known.
bool python_stacks_merge(const struct python_stacks *stacks, const struct python_stack *stack,
			 const struct interpreter_code *code, struct perf_sample *sample,
			 python_chain *room);
