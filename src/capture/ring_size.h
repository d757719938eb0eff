// How large the rings are, and the stack copy that suits them.
#pragma once

#include "events/plan.h"

// The largest ring that this user may lock for each of that many CPUs, or SIZE_MAX.
size_t ring_size_allowed(const struct machine *machine, int cpu_count);

// What the plan's samples need, or without a plan what stack copies do, within what we take
// unasked.
size_t ring_size_wanted(const struct plan_request *request, const struct plan *plan, int cpu_count);

uint32_t stack_copy_for_ring(const struct machine *machine, const struct plan_request *request,
			     size_t ring_size);

// Refuses rings that cannot take the plan's samples at all.
struct error *ring_size_check(const struct plan *plan, size_t ring_size);
