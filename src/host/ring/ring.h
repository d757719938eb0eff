// The reading end of one kernel ring buffer. One thread at a time reads a ring.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "perfdata/abi.h"

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size; // A power of two.
	uint64_t head, tail;
	uint64_t earlier_tail; // At the previous ring_begin().
};

// Room for a record that wraps around the end of its ring.
struct ring_scratch {
	uint64_t words[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

// `mapping` is the control page, followed by `size` bytes of data.
void ring_init(struct ring *ring, void *mapping, size_t size);

// The bytes that the kernel has written and we have not read.
size_t ring_waiting(const struct ring *ring);

// Fixes how far ring_next() reads, so that a busy ring cannot starve the others. Returns
// whether the ring may have had no room for a record since the previous call.
bool ring_begin(struct ring *ring);

// The next record, or NULL at the end. It lasts until the next call, which gives its space back.
const struct perf_event_header *ring_next(struct ring *ring, struct ring_scratch *scratch);
