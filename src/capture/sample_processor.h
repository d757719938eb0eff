// What the recorder does to each sample: the sample rules, its filters, and unwinding with the help
// of the kernel, the workers and the runtimes. One thread at a time uses it.
#pragma once

#include "capture/processor.h"

struct sample_processor;

// The options outlive it.
struct sample_processor *sample_processor_create(const struct processor_options *options);
void sample_processor_destroy(struct sample_processor *processor);

size_t sample_processor_look_ahead(struct sample_processor *processor, const struct queue *queue);
// Gives the sink what becomes of the sample: mostly one, or none if it is left out.
void sample_processor_take(struct sample_processor *processor, const struct queued_record *item,
			   struct note_tallies *tallies);
void sample_processor_forget_thread(struct sample_processor *processor, int32_t tid);
// After a sweep of the pool.
void sample_processor_forget_binaries(struct sample_processor *processor);
