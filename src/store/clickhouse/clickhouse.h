// A ClickHouse database as a store; docs/store.md describes its tables. One thread at a time uses
// it.
//
// An attempt to store an interval inserts its samples under a random batch number, and then a row
// of `intervals` with that number. Of an interval's rows, readers take the one with the least.
// So an attempt that was cut short is never seen, and one that was repeated counts once.
#pragma once

#include "store/query.h"

struct clickhouse;

// Makes no request. `cluster` is NULL for a single server, and matters only for writing.
struct error *clickhouse_create(const char *url, const char *cluster, struct clickhouse **ret);
void clickhouse_destroy(struct clickhouse *server); // Accepts NULL.
DEFINE_CLEANUP(struct clickhouse, clickhouse_destroy)

// From any thread: requests fail once the monotonic clock has passed this.
void clickhouse_set_deadline(struct clickhouse *server, uint64_t time);

struct error *clickhouse_fetch(struct clickhouse *server, const struct store_query *query,
			       struct aggregate *aggregate);
// Adds one interval for all the time of each source.
struct error *clickhouse_list_series(struct clickhouse *server, struct aggregate *aggregate);

// Each of these keeps times, and is of one source and one run of an agent.
struct delivery {
	const struct aggregate *aggregate;
	uint64_t run;
};

// Creates the tables if need be. It may be repeated, whatever became of it.
struct error *clickhouse_send(struct clickhouse *server, const struct delivery *deliveries,
			      size_t count);
// Drops the days that ended before that time, for all hosts.
struct error *clickhouse_expire(struct clickhouse *server, uint64_t before);
