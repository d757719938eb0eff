// What the recorder does to each sample: filters, skid, IP repair and unwinding, in that order.
// The rules themselves are those that readers apply. One thread at a time uses a set.
#pragma once

#include "capture/processor.h"
#include "tasks/tasks.h"

struct sample_rules;

struct sample_rules *sample_rules_create(const struct processor_options *options,
					 const struct tasks *tasks);
void sample_rules_destroy(struct sample_rules *rules);

size_t sample_rules_look_ahead(struct sample_rules *rules, const struct queue *queue);
// Appends what becomes of the sample: mostly one record, or none if it is left out.
void sample_rules_apply(struct sample_rules *rules, const struct queued_record *item,
			struct note_tallies *tallies, GByteArray *out);
void sample_rules_forget_thread(struct sample_rules *rules, int32_t tid);
// After a sweep of the pool.
void sample_rules_forget_binaries(struct sample_rules *rules);
