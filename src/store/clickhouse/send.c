#include <errno.h>

#include "store/clickhouse/server.h"

// A gap's batch is the greater, so it yields to samples that did arrive.
#define GAP_BATCH (UINT64_C(1) << 63)

enum {
	MOST_REMEMBERED = 1 << 19
};

// In the order of their inserts.
enum table {
	FRAMES,
	ORIGINS,
	STACKS,
	SAMPLES,
	INTERVALS,
	TABLES
};

struct sending {
	struct clickhouse *server;
	struct out rows[TABLES];
	// The rest is of one delivery.
	const struct aggregate *aggregate;
	uint64_t series;
	uint64_t *frames, *origins, *nodes, *batches;
};

static bool is_new(struct sending *sending, uint64_t hash)
{
	size_t count = sending->server->sent.count;

	return set_intern(&sending->server->sent, &hash) == count;
}

static uint64_t put_by_hash(struct sending *sending, enum table table,
			    const struct aggregate_column *columns, const void *item)
{
	struct out *out = &sending->rows[table];
	size_t start = out->size;

	row_put_u64(out, 0);
	for (const struct aggregate_column *column = columns; column->name; column++)
		row_put_column(out, column, item);
	uint64_t hash = XXH3_64bits(out->data + start, out->size - start);

	memcpy(out->data + start, &hash, sizeof(hash));
	if (!is_new(sending, hash))
		out->size = start;
	return hash;
}

static uint64_t hash_pair(uint64_t first, uint64_t second)
{
	return XXH3_64bits((uint64_t[]){ first, second }, 2 * sizeof(uint64_t));
}

static void put_stacks(struct sending *sending)
{
	const struct aggregate *aggregate = sending->aggregate;
	VEC(uint64_t) path = { 0 };

	for (size_t id = 0; id < aggregate->nodes.count; id++) {
		struct aggregate_node node = aggregate->nodes.items[id];

		sending->nodes[id] =
			hash_pair(node.parent == AGGREGATE_ROOT ? 0 : sending->nodes[node.parent],
				  sending->frames[node.frame]);
	}
	vec_for_each(entry, &aggregate->entries) {
		if (!is_new(sending, sending->nodes[entry->key.node]))
			continue;
		for (uint32_t id = entry->key.node; id != AGGREGATE_ROOT;
		     id = aggregate->nodes.items[id].parent)
			vec_push(&path, sending->frames[aggregate->nodes.items[id].frame]);
		row_put_u64(&sending->rows[STACKS], sending->nodes[entry->key.node]);
		out_leb128(&sending->rows[STACKS], path.count);
		while (path.count)
			row_put_u64(&sending->rows[STACKS], path.items[--path.count]);
	}
	vec_free(&path);
}

static void put_time_and_batch(struct sending *sending, struct out *out, uint32_t interval)
{
	uint32_t seconds = (uint32_t)(sending->aggregate->intervals.items[interval].moment.time /
				      NSEC_PER_SEC);

	out_bytes(out, &seconds, sizeof(seconds));
	row_put_u64(out, sending->series);
	row_put_u64(out, sending->batches[interval]);
}

static void put_samples(struct sending *sending)
{
	const struct aggregate *aggregate = sending->aggregate;
	struct out *out = &sending->rows[SAMPLES];

	vec_for_each(row, &aggregate->rows) {
		struct aggregate_entry_key key = aggregate->entries.items[row->key.entry].key;
		struct aggregate_moment moment = { aggregate->intervals.items->moment.source,
						   row->key.time };

		put_time_and_batch(sending, out, set_find(&aggregate->intervals, &moment));
		row_put_u64(out, sending->origins[key.origin]);
		row_put_text(out, aggregate->origins.items[key.origin].labels.cgroup);
		row_put_u64(out, sending->nodes[key.node]);
		row_put_u64(out, row->samples);
		row_put_u64(out, row->period);
	}
}

static void put_source(struct out *out, const struct profile_source *source)
{
	row_put_text(out, source->host);
	out_leb128(out, g_strv_length((char **)source->labels));
	for (const char **label = source->labels; *label; label++)
		row_put_text(out, *label);
}

// A Nested column is an array for each of its members.
static void put_nested(struct out *out, const struct aggregate_column *columns,
		       const GPtrArray *items)
{
	for (const struct aggregate_column *column = columns; column->name; column++) {
		out_leb128(out, items ? items->len : 0);
		for (guint i = 0; items && i < items->len; i++)
			row_put_column(out, column, items->pdata[i]);
	}
}

static void put_intervals(struct sending *sending, uint64_t run)
{
	// A Float64 has the bytes of a number too.
	static const struct aggregate_column measure_columns[] = {
		{ "kind", offsetof(struct aggregate_measure, key.kind), true },
		{ "subject", offsetof(struct aggregate_measure, key.subject), true },
		{ "name", offsetof(struct aggregate_measure, key.name), true },
		{ "value", offsetof(struct aggregate_measure, value), false },
		{ 0 },
	};
	const struct aggregate *aggregate = sending->aggregate;
	g_autofree GPtrArray **measures = g_new0(GPtrArray *, aggregate->intervals.count);
	g_autoptr(GPtrArray) events = g_ptr_array_new();
	struct out *out = &sending->rows[INTERVALS];

	vec_for_each(event, &aggregate->events)
		g_ptr_array_add(events, event);
	vec_for_each(measure, &aggregate->measures) {
		GPtrArray **list = &measures[set_find(&aggregate->intervals, &measure->key.moment)];

		g_ptr_array_add(*list = *list ?: g_ptr_array_new(), measure);
	}
	for (uint32_t id = 0; id < aggregate->intervals.count; id++) {
		const struct aggregate_interval *interval = &aggregate->intervals.items[id];
		g_autoptr(GPtrArray) own = measures[id];

		put_time_and_batch(sending, out, id);
		row_put_u64(out, hash_pair(run, interval->moment.time));
		row_put_u64(out, CLICKHOUSE_VERSION);
		put_source(out, interval->moment.source);
		out_bytes(out,
			  (uint64_t[]){ interval->moment.time, interval->start, interval->end,
					interval->covered_ns, interval->dropped_ns,
					interval->dropped_samples },
			  6 * sizeof(uint64_t));
		put_nested(out, measure_columns, own);
		put_nested(out, event_columns, interval->covered_ns ? events : NULL);
	}
}

static void put_delivery(struct sending *sending, const struct delivery *delivery)
{
	const struct aggregate *aggregate = delivery->aggregate;
	g_autofree uint64_t *hashes =
		g_new(uint64_t, aggregate->frames.count + aggregate->origins.count +
					aggregate->nodes.count + aggregate->intervals.count);
	AUTO(out_discard) struct out source = OUT_MEMORY;

	put_source(&source, aggregate->intervals.items->moment.source);
	sending->aggregate = aggregate;
	sending->series = XXH3_64bits(source.data, source.size);
	sending->frames = hashes;
	sending->origins = sending->frames + aggregate->frames.count;
	sending->nodes = sending->origins + aggregate->origins.count;
	sending->batches = sending->nodes + aggregate->nodes.count;
	for (size_t i = 0; i < aggregate->frames.count; i++)
		sending->frames[i] =
			put_by_hash(sending, FRAMES, frame_columns, &aggregate->frames.items[i]);
	for (size_t i = 0; i < aggregate->origins.count; i++)
		sending->origins[i] =
			put_by_hash(sending, ORIGINS, origin_columns, &aggregate->origins.items[i]);
	for (size_t i = 0; i < aggregate->intervals.count; i++)
		sending->batches[i] = ((uint64_t)g_random_int() << 31 ^ g_random_int()) |
				      (aggregate->intervals.items[i].covered_ns ? 0 : GAP_BATCH);
	put_stacks(sending);
	put_samples(sending);
	put_intervals(sending, delivery->run);
}

static struct error *attempt(struct clickhouse *server, const struct delivery *deliveries,
			     size_t count)
{
	static const char *const names[TABLES] = { "frames", "origins", "stacks", "samples",
						   "intervals" };
	struct sending sending = { server,
				   { OUT_MEMORY, OUT_MEMORY, OUT_MEMORY, OUT_MEMORY, OUT_MEMORY } };
	struct error *err = NULL;

	for (size_t i = 0; i < count; i++)
		put_delivery(&sending, &deliveries[i]);
	for (enum table table = 0; table < TABLES; table++) {
		g_autofree char *sql =
			g_strdup_printf("INSERT INTO {db}.%s FORMAT RowBinary", names[table]);

		if (!err && sending.rows[table].size)
			err = clickhouse_ask(server, &(struct request){ sql, &sending.rows[table] },
					     NULL);
		out_discard(&sending.rows[table]);
	}
	// After a failure, there is no telling what the server still has.
	if (err || server->sent.count > MOST_REMEMBERED)
		set_free(&server->sent);
	return err;
}

struct error *clickhouse_send(struct clickhouse *server, const struct delivery *deliveries,
			      size_t count)
{
	struct error *err = attempt(server, deliveries, count);

	if (!err || err->errnum != ENOENT)
		return err;
	error_free(err);
	err = clickhouse_create_tables(server) ?: attempt(server, deliveries, count);
	if (err && err->errnum == ENOENT && server->cluster)
		return error_advise(err, "without a keeper, point an agent at each shard once");
	return err;
}
