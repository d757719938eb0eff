// Tests the counters' reads as they come, for --trigger and --switch-output-event.
#pragma once

#include "events/plan.h"

struct triggers;

// `tests` are "COUNTER > VALUE", and outlive it.
struct error *triggers_create(const GPtrArray *tests, const struct plan *plan,
			      struct triggers **ret);
void triggers_destroy(struct triggers *triggers); // Accepts NULL.

// Takes notes of reads. Returns the first test that an interval of theirs passes, or NULL.
const char *triggers_test(struct triggers *triggers, const void *records, size_t size);
