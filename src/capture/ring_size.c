#include "capture/ring_size.h"

#include <sys/resource.h>
#include <unistd.h>

#include "unwind/unwind.h"

enum {
	KB = 1024,
	MB = 1024 * KB,
	USUAL_RING_SIZE = 512 * KB,
	UNWIND_RING_SIZE = 8 * MB,
	ALL_RINGS_LIMIT = 256 * MB,
	// Kept back from the allowance of each CPU, for control pages and the rings of watch.c.
	RESERVED_PAGES = 12,
	USUAL_FREQUENCY = 4000,
	// How long a full-speed CPU's samples must fit, as the drain may wait that long for a CPU.
	REALTIME_RING_MS = 8,
	ORDINARY_RING_MS = 32,
	FEWEST_SAMPLES_IN_RING = 16,
	SMALLEST_STACK_COPY = KB,
	SMALLEST_USEFUL_COPY = 4 * KB,
};

size_t ring_size_allowed(const struct machine *machine, int cpu_count)
{
	size_t page = getpagesize();
	size_t free_size = machine->mlock_kb * KB * cpu_list_count(&machine->online);
	struct rlimit limit;

	if (machine->cap_ipc_lock || machine->paranoid < 0 || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_max == RLIM_INFINITY)
		return SIZE_MAX;
	size_t share = (free_size + limit.rlim_max) / cpu_count, size = page;

	// The kernel's own allowance is made to fit one ring of 512 KB, so that needs no margin.
	while (2 * size + RESERVED_PAGES * page <= share ||
	       2 * size + page <= free_size / cpu_count)
		size *= 2;
	return size;
}

// Each sample with a stack copy takes the full copy size out of its ring: 200 MB a second at the
// default rate. An event with a fixed period, such as a tracepoint, may come at any rate.
static size_t needed_size(const struct plan_request *request, const struct plan *plan)
{
	size_t size = request->frequency > 10000 ? 2 * MB : USUAL_RING_SIZE;

	if (!plan)
		return request->frequency <= 5000 ? UNWIND_RING_SIZE : 4 * UNWIND_RING_SIZE;
	for (size_t i = 0; i < plan->ring_event_count; i++) {
		const struct plan_event *event = &plan->events[i];

		if (event->unwind)
			return event->attr.freq ? needed_size(request, NULL) : 4 * UNWIND_RING_SIZE;
		if (event->role == EVENT_SAMPLED && !event->attr.freq)
			size = 4 * MB;
	}
	return size;
}

size_t ring_size_wanted(const struct plan_request *request, const struct plan *plan, int cpu_count)
{
	size_t size = needed_size(request, plan);

	while (size > USUAL_RING_SIZE && size * cpu_count > ALL_RINGS_LIMIT)
		size /= 2;
	return size;
}

// A stack that is cut still says something, and a lost sample nothing: small rings get small
// copies.
uint32_t stack_copy_for_ring(const struct machine *machine, const struct plan_request *request,
			     size_t ring_size)
{
	uint64_t frequency =
		MIN(request->frequency ?: USUAL_FREQUENCY, (uint64_t)machine->max_sample_rate);
	uint64_t samples =
		frequency * (machine->cap_sys_admin ? REALTIME_RING_MS : ORDINARY_RING_MS) / 1000;
	size_t fewest = CLAMP(ring_size / FEWEST_SAMPLES_IN_RING, SMALLEST_STACK_COPY,
			      UNWIND_DEFAULT_STACK_SIZE);

	return (uint32_t)MIN(MAX(ring_size / MAX(samples, 1), SMALLEST_USEFUL_COPY), fewest) & ~7U;
}

struct error *ring_size_check(const struct plan *plan, size_t ring_size)
{
	for (size_t i = 0; i < plan->ring_event_count; i++) {
		size_t copy = plan->events[i].attr.sample_stack_user;

		if (2 * copy > ring_size)
			return error_advise(
				error_new(
					"a ring of %zu KB cannot hold two samples with %zu bytes of stack",
					ring_size / KB, copy),
				"give -m %zuK or more, or a smaller size after --call-graph dwarf",
				((size_t)1 << g_bit_storage(FEWEST_SAMPLES_IN_RING * copy - 1)) /
					KB);
	}
	return NULL;
}
