// A timer's sample that fell due in a task, and was taken in an interrupt that overtook it.
#pragma once

#include "sample/chain.h"

// Makes it a sample of the code that the interrupt hit. `own_frames` are the interrupt's, from the
// leaf on, and `room` takes the new chain. False, with nothing changed, if that code is not known.
bool overtaken_move(const struct architecture *architecture, const struct perf_event_attr *attr,
		    struct perf_sample *sample, size_t own_frames, uint64_t *room);
