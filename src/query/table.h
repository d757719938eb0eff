// One event's samples, grouped by sort keys.
#pragma once

#include "query/sort_key.h"

struct row {
	struct amount self;
	struct amount children; // With itself; the same as self without the children option.
	double counter;		// Its estimated part of the profile's weigh_by counter.
	uint64_t weight;	// The sum of its own latencies or cycles.
	uint64_t peers_period;	// Of the group's other events; it breaks ties.
	uint32_t entry, frame;	// One of those that it stands for; for zooming and annotating.
	uint32_t who, what;	// Private: its values of the entry keys and of the frame keys.
};

struct table_options {
	uint32_t event;
	struct sort_order order;
	bool children; // Callers get rows too, and rows are ranked by `children`.
	// These events add rows and no amounts, so that the tables of a group have the same rows.
	struct event_range {
		uint32_t start, end;
	} group;
};

struct table {
	const struct view *view;
	struct table_options options;
	struct amount total;
	VEC(struct row) rows;	   // Largest first; ties in the order of their values.
	struct grouping *grouping; // Private.
};

struct table *table_build(const struct view *view, const struct table_options *options);
void table_destroy(struct table *table); // Accepts NULL.
DEFINE_CLEANUP(struct table, table_destroy)

struct key_value table_value(const struct table *table, const struct row *row, size_t key);
// The row that matches one of a table whose options differ only in the event of the group.
const struct row *table_same_row(const struct table *table, const struct row *other);
