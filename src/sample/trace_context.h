// What a tracepoint's own record says of its context: the task that it is about, or the interrupt
// that it announces. Once made, it is safe on any thread.
#pragma once

#include "perfdata/trace_format.h"
#include "sample/context.h"

struct trace_contexts *trace_contexts_create(const struct recording *recording);
void trace_contexts_destroy(struct trace_contexts *contexts);

// All zeros if the record names none.
struct named_interrupt {
	const char *name; // Untrusted and not terminated; it lasts as long as the sample's record.
	uint32_t name_size;
	uint32_t
		number_plus_one; // Of a device's. The record of its handler's return has only this.
};

// Corrects the facts where the record knows better than its flags.
struct named_interrupt trace_context_apply(const struct trace_contexts *contexts, size_t event,
					   const struct perf_sample *sample,
					   struct context_facts *facts);
