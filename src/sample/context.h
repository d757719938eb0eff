// The execution context of a sample: a pure function of a few facts and its kernel frames' names.
#pragma once

#include "base/error.h"
#include "perfdata/sample.h"

// Recordings hold these numbers, in this order.
enum context {
	CONTEXT_USER,
	CONTEXT_KERNEL,
	CONTEXT_HARDIRQ,
	CONTEXT_SOFTIRQ,
	CONTEXT_TASKLET,
	CONTEXT_NMI,
	CONTEXT_IDLE,
	CONTEXT_GUEST,
	CONTEXT_UNKNOWN,
	CONTEXT_BLOCKED,
	CONTEXT_RUNNABLE,
	CONTEXT_COUNT,
};

// Sets of contexts are bit masks.
#define CONTEXT_BIT(context) (1U << (context))
#define CONTEXTS_ALL (CONTEXT_BIT(CONTEXT_COUNT) - 1)
#define CONTEXTS_TASK (CONTEXT_BIT(CONTEXT_USER) | CONTEXT_BIT(CONTEXT_KERNEL))
#define CONTEXTS_IRQ                                                   \
	(CONTEXT_BIT(CONTEXT_HARDIRQ) | CONTEXT_BIT(CONTEXT_SOFTIRQ) | \
	 CONTEXT_BIT(CONTEXT_TASKLET) | CONTEXT_BIT(CONTEXT_NMI))

#define CONTEXTS_WAITING (CONTEXT_BIT(CONTEXT_BLOCKED) | CONTEXT_BIT(CONTEXT_RUNNABLE))

static inline bool context_is_waiting(enum context context)
{
	return CONTEXT_BIT(context) & CONTEXTS_WAITING;
}

static inline bool context_is_irq(enum context context)
{
	return CONTEXT_BIT(context) & CONTEXTS_IRQ;
}

const char *context_name(enum context context);
// "NET_RX" for the kernel's number of it, or NULL.
const char *softirq_name(uint64_t vector);
// Adds a list such as "task,idle" to the mask.
struct error *contexts_parse(const char *list, unsigned int *mask);

// What a sample says without any names. It has no padding, so it can be part of a key.
struct context_facts {
	uint8_t stated; // By the CPU mode or a tracepoint's flags; else CONTEXT_UNKNOWN.
	bool idle_task;
	bool has_kernel_chain;
	bool in_kernel;
};

// in_kernel is chain_split()'s verdict on the leaf.
struct context_facts context_facts_of(const struct perf_event_attr *attr,
				      const struct perf_sample *sample, bool in_kernel);

struct execution {
	enum context context;
	// For an interrupt, which one: a constant, or the tail of one of the names. Else NULL.
	const char *irq;
	size_t irq_size; // Leaves out a compiler's suffix such as ".isra.0".
	// For an interrupt, how many frames from the leaf on are its own. The rest are its
	// victim's.
	size_t own_frames;
	bool is_own_softirq; // The task ran it on its own way, not on that of a hard interrupt.
	bool is_late; // Taken as a hard interrupt ended, so it fell due in it or just before it.
};

// What a kernel function tells about the context, or NULL. Look it up once per function.
const struct context_marker *context_marker_of(const char *function);

struct kernel_frame {
	const char *function; // NULL if it has no name.
	const struct context_marker *marker;
	uint8_t wait_reason; // What wait_reason_in() says; only a classifier sets it.
};

// The frames are those of chain_split(), leaf first.
struct execution context_classify(struct context_facts facts, const struct kernel_frame *frames,
				  size_t count);
