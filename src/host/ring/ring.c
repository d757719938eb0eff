#include "host/ring/ring.h"

#include <string.h>
#include <unistd.h>

void ring_init(struct ring *ring, void *mapping, size_t size)
{
	*ring = (struct ring){ .control = mapping,
			       .data = (const uint8_t *)mapping + getpagesize(),
			       .size = size };
}

size_t ring_waiting(const struct ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail;
}

bool ring_begin(struct ring *ring)
{
	// Acquire: the kernel fills records and then moves the head.
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);

	// It may have filled while we read the previous round, before we gave that space back.
	bool tight = ring->head - ring->earlier_tail + UINT16_MAX >= ring->size;
	ring->earlier_tail = ring->tail;
	return tight;
}

const struct perf_event_header *ring_next(struct ring *ring, struct ring_scratch *scratch)
{
	// Release: the kernel reuses the space once it sees the tail, so our reads must end first.
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
	if (ring->tail == ring->head)
		return NULL;

	size_t offset = ring->tail & (ring->size - 1);
	size_t until_end = ring->size - offset;
	const struct perf_event_header *record = (const void *)(ring->data + offset);

	ring->tail += record->size;
	if (record->size <= until_end)
		return record;
	memcpy(scratch->words, record, until_end);
	memcpy((uint8_t *)scratch->words + until_end, ring->data, record->size - until_end);
	return (const void *)scratch->words;
}
