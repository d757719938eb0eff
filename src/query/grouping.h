// How a table finds its rows; private to the table.
//
// A row is a pair: who (the values of the entry's keys) and what (those of a frame's keys). Each is
// worked out once per entry or per frame, so a frame of a stack costs one array read.
#pragma once

#include "query/subtree.h"

// Distinct tuples of the values of some of the keys.
struct tuples {
	size_t width;
	VEC(struct key_value) values;
	struct index index;
	uint32_t last; // Neighbours usually agree.
};

struct group_key {
	uint32_t who, what;
};

// Numbers pairs in the order of their arrival.
struct pairing {
	SET(struct group_key) pairs;
	// By the frame's low bits: the pair that it had last, which is nearly always the next too.
	struct last_pair {
		uint32_t frame, who_plus_one, id;
	} * last;
	uint32_t mask;
};

struct grouping {
	struct tuples whos, whats;
	size_t columns[SORT_MOST_KEYS]; // Of each key, within its tuple.
	bool tells_entries_apart;	// A `who` takes more than an origin and an execution.
	// Grouped by `who`; sorted with children. All is sized by these, not by the profile, which
	// may have thousands of other events.
	subtree_items entries;
	uint32_t *frame_whats_plus_one; // 0 until it is asked for. NULL in a small table.
	struct pairing rows;
	uint32_t *ranks; // By the order of arrival.
};

// The row of a frame of the entry, which is added if it is new. Only until the rows are ranked.
struct row *grouping_row(struct table *table, uint32_t who, uint32_t entry, uint32_t frame);

// Fills in `children`, adding the rows that only call.
void grouping_add_callers(struct table *table);

void pairing_look_up(struct pairing *pairing, const struct table *table, uint32_t who,
		     uint32_t frame);

static inline uint32_t pairing_id(struct pairing *pairing, const struct table *table, uint32_t who,
				  uint32_t frame)
{
	const struct last_pair *last = &pairing->last[frame & pairing->mask];

	if (G_UNLIKELY(last->who_plus_one != who + 1 || last->frame != frame))
		pairing_look_up(pairing, table, who, frame);
	return last->id;
}
