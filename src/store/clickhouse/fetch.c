// The server filters and sums; only distinct stacks and names travel. The first query settles which
// intervals count, so that the others agree however many arrive meanwhile.
#include <errno.h>
#include <inttypes.h>

#include "store/clickhouse/server.h"

#define CHOSEN_COLUMNS "chosen_series UInt64, chosen_batch UInt64"
#define IS_WANTED "hash IN (SELECT wanted_hash FROM wanted)"

struct hashed {
	uint64_t hash;
	uint32_t id_plus_one; // Of what the aggregate has made of it.
};

typedef SET(struct hashed) hash_set;

struct fetched_row {
	uint64_t time, samples, period;
	uint32_t origin, stack;
	const struct profile_source *source;
	const char *cgroup;
};

struct fetching {
	struct clickhouse *server;
	const struct store_query *query;
	struct answer answer;
	struct out chosen;
	uint64_t first, last;	  // Of the chosen intervals' middles.
	char *is_chosen, *bucket; // SQL.
	SET(struct known_series {
		uint64_t series;
		const struct profile_source *source;
	}) series;
	hash_set origins, stacks, frames;
	VEC(struct aggregate_origin) origin_items;
	VEC(struct fetched_row) rows;
	VEC(uint32_t) paths; // For each stack: its id, its depth, and its frames' ids.
};

static void fetching_clear(struct fetching *fetching)
{
	out_discard(&fetching->chosen);
	g_free(fetching->is_chosen);
	g_free(fetching->bucket);
	set_free(&fetching->series);
	set_free(&fetching->origins);
	set_free(&fetching->stacks);
	set_free(&fetching->frames);
	vec_free(&fetching->origin_items);
	vec_free(&fetching->rows);
	vec_free(&fetching->paths);
}

// Calls `take` for each row of the answer. Takes over the request's SQL.
static struct error *ask(struct fetching *fetching, struct request request,
			 void (*take)(struct fetching *fetching, struct answer *answer))
{
	g_autofree char *plain = (char *)request.sql;
	g_autofree char *sql = g_strconcat(plain, " FORMAT RowBinary", NULL);
	struct answer *answer = &fetching->answer;
	g_autoptr(GBytes) bytes = NULL;

	request.sql = sql;
	struct error *err = clickhouse_ask(fetching->server, &request, &bytes);

	if (err && err->errnum == ENOENT)
		return error_advise(
			err, "check the database's name; its first agent creates the tables");
	if (err)
		return err;
	answer->in = cursor_of_bytes(bytes);
	while (cursor_left(&answer->in) && !answer->is_malformed)
		take(fetching, answer);
	return answer->is_malformed ?
		       error_advise(
			       error_new("%s gives an answer that is not what was asked for",
					 fetching->server->url),
			       "check that it is ClickHouse, with the tables of this version of cleanperf") :
		       NULL;
}

static struct request of_chosen(struct fetching *fetching, char *sql)
{
	return (struct request){ sql, &fetching->chosen, CHOSEN_COLUMNS };
}

static void append_data(GString *sql, const char *text)
{
	g_string_append(sql, "unhex('");
	for (; *text; text++)
		g_string_append_printf(sql, "%02x", (unsigned char)*text);
	g_string_append(sql, "')");
}

static void append_label_tests(GString *sql, const GPtrArray *labels)
{
	g_autoptr(GHashTable) tested = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; labels && i < labels->len; i++) {
		const char *name = labels->pdata[i];
		size_t size = strcspn(name, "=");
		bool is_host = label_value(name, "host", strlen("host"));

		if (!g_hash_table_add(tested, g_strndup(name, size)))
			continue;
		g_string_append(sql, " AND (0");
		for (guint j = i; j < labels->len; j++) {
			const char *value = label_value(labels->pdata[j], name, size);

			if (!value)
				continue;
			g_string_append(sql, is_host ? " OR equals(host, " : " OR has(labels, ");
			append_data(sql, is_host ? value : labels->pdata[j]);
			g_string_append_c(sql, ')');
		}
		g_string_append_c(sql, ')');
	}
}

static char *time_test(uint64_t first, uint64_t last)
{
	return g_strdup_printf(
		"time >= toDateTime(%" PRIu64 ") AND time <= toDateTime(%" PRIu64 ")",
		MIN(first / NSEC_PER_SEC, INT32_MAX), MIN(last / NSEC_PER_SEC, INT32_MAX));
}

static void take_chosen(struct fetching *fetching, struct answer *answer)
{
	row_put_u64(&fetching->chosen, row_take_u64(answer));
	row_put_u64(&fetching->chosen, row_take_u64(answer));
	uint64_t middle = row_take_u64(answer);

	fetching->first = MIN(fetching->first, middle);
	fetching->last = MAX(fetching->last, middle);
	answer->is_malformed |= row_take_u64(answer) != CLICKHOUSE_VERSION;
}

static struct error *choose_intervals(struct fetching *fetching)
{
	const struct store_query *query = fetching->query;
	g_autofree char *in_time = time_test(query->since, query->until);
	GString *sql = g_string_new(NULL);

	g_string_printf(
		sql,
		"SELECT any(series), min(batch), any(middle_ns), max(version) FROM {db}.intervals "
		"WHERE %s AND middle_ns >= %" PRIu64 " AND middle_ns < %" PRIu64,
		in_time, query->since, query->until);
	append_label_tests(sql, query->labels);
	g_string_append(sql, " GROUP BY id");
	return ask(fetching, (struct request){ g_string_free(sql, false) }, take_chosen);
}

static const struct profile_source *take_source(struct answer *answer)
{
	g_autoptr(GPtrArray) labels = g_ptr_array_new();
	const char *host = row_take_text(answer);

	for (uint64_t left = row_take_count(answer); left; left--)
		g_ptr_array_add(labels, (void *)(row_take_text(answer) ?: ""));
	g_ptr_array_add(labels, NULL);
	return aggregate_source(answer->aggregate, host, (const char *const *)labels->pdata);
}

static void take_series(struct fetching *fetching, struct answer *answer)
{
	uint64_t series = row_take_u64(answer);
	uint32_t id = set_intern(&fetching->series, &series);

	fetching->series.items[id].source = take_source(answer);
}

// The columns `series` and `bucket`. The source is NULL for the series 0.
static struct aggregate_moment take_moment(struct fetching *fetching, struct answer *answer)
{
	uint64_t series = row_take_u64(answer);
	uint32_t id = set_find(&fetching->series, &series);

	answer->is_malformed |= series && id == INDEX_ABSENT;
	return (struct aggregate_moment){ id == INDEX_ABSENT ? NULL :
							       fetching->series.items[id].source,
					  row_take_u64(answer) * answer->aggregate->step_ns };
}

static void take_interval(struct fetching *fetching, struct answer *answer)
{
	struct aggregate_interval interval = { take_moment(fetching, answer) };
	uint64_t *numbers[] = { &interval.start,      &interval.end,
				&interval.longest_ns, &interval.covered_ns,
				&interval.dropped_ns, &interval.dropped_samples };

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		*numbers[i] = row_take_u64(answer);
	answer->is_malformed |= !interval.moment.source || interval.start > interval.end;
	if (!answer->is_malformed)
		aggregate_add_interval(answer->aggregate, interval);
}

static void take_event(struct fetching *fetching, struct answer *answer)
{
	struct aggregate_event event = { 0 };

	row_take_item(answer, event_columns, &event);
	aggregate_add_event(answer->aggregate, &event);
}

static void take_measure(struct fetching *fetching, struct answer *answer)
{
	struct aggregate_measure_key key = { take_moment(fetching, answer) };
	double value = 0;

	key.kind = row_take_text(answer);
	key.subject = row_take_text(answer);
	key.name = row_take_text(answer);
	answer->is_malformed |= !cursor_copy(&answer->in, sizeof(value), &value);
	aggregate_add_measure(answer->aggregate, key, value);
}

static const char *series_column(const struct fetching *fetching)
{
	return fetching->query->keeps_sources ? "series" : "toUInt64(0)";
}

static struct error *fetch_intervals(struct fetching *fetching)
{
	const char *is_chosen = fetching->is_chosen, *bucket = fetching->bucket;
	g_autoptr(GString) events = g_string_new(NULL);

	append_columns(events, event_columns, "`events.", "");
	return ask(fetching, of_chosen(fetching, g_strdup_printf(
		       "SELECT series, any(host), any(labels) FROM {db}.intervals WHERE %s GROUP BY series", is_chosen)),
		   take_series) ?:
	       ask(fetching, of_chosen(fetching, g_strdup_printf(
		       "SELECT series, %s AS bucket, min(start_ns), max(end_ns), toUInt64(max(end_ns - start_ns)), "
		       "sum(covered_ns), sum(dropped_ns), sum(dropped_samples) FROM {db}.intervals WHERE %s "
		       "GROUP BY series, bucket", bucket, is_chosen)),
		   take_interval) ?:
	       ask(fetching, of_chosen(fetching, g_strdup_printf(
		       "SELECT DISTINCT %s FROM {db}.intervals ARRAY JOIN events WHERE %s", events->str, is_chosen)),
		   take_event) ?:
	       ask(fetching, of_chosen(fetching, g_strdup_printf(
		       "SELECT %s AS source, if(measures.kind = 'counter' OR measures.kind = 'level', %s, toUInt64(0)) AS bucket, "
		       "measures.kind, measures.subject, measures.name, sum(measures.value) FROM {db}.intervals "
		       "ARRAY JOIN measures WHERE %s GROUP BY %sbucket, measures.kind, measures.subject, measures.name",
		       series_column(fetching), bucket, is_chosen, fetching->query->keeps_sources ? "source, " : "")),
		   take_measure);
}

static uint32_t take_hash(struct answer *answer, hash_set *set)
{
	uint64_t hash = row_take_u64(answer);

	return set_intern(set, &hash);
}

static void take_row(struct fetching *fetching, struct answer *answer)
{
	struct aggregate_moment moment = take_moment(fetching, answer);
	struct fetched_row row = { moment.time, .source = moment.source };

	row.cgroup = row_take_text(answer);
	row.origin = take_hash(answer, &fetching->origins);
	row.stack = take_hash(answer, &fetching->stacks);
	row.samples = row_take_u64(answer);
	row.period = row_take_u64(answer);
	vec_push(&fetching->rows, row);
}

static struct error *fetch_samples(struct fetching *fetching)
{
	const struct store_query *query = fetching->query;

	return ask(
		fetching,
		of_chosen(
			fetching,
			g_strdup_printf(
				"SELECT %s AS source, %s AS bucket, %s, origin, stack, sum(samples), sum(period) FROM {db}.samples "
				"WHERE %s GROUP BY %s%s%sorigin, stack",
				series_column(fetching),
				query->keeps_times ? fetching->bucket : "toUInt64(0)",
				query->keeps_cgroups ? "cgroup" : "''", fetching->is_chosen,
				query->keeps_sources ? "source, " : "",
				query->keeps_times ? "bucket, " : "",
				query->keeps_cgroups ? "cgroup, " : "")),
		take_row);
}

// Until the server has merged them, a row may come several times.
static struct error *fetch_by_hash(struct fetching *fetching, const char *table,
				   const hash_set *set, const struct aggregate_column *columns,
				   void (*take)(struct fetching *fetching, struct answer *answer))
{
	AUTO(out_discard) struct out wanted = OUT_MEMORY;
	GString *sql = g_string_new("SELECT hash, ");

	vec_for_each(item, set)
		row_put_u64(&wanted, item->hash);
	append_columns(sql, columns, "any(`", ")");
	g_string_append_printf(sql, " FROM {db}.%s WHERE " IS_WANTED " GROUP BY hash", table);
	return ask(fetching,
		   (struct request){ g_string_free(sql, false), &wanted, "wanted_hash UInt64" },
		   take);
}

static void take_origin(struct fetching *fetching, struct answer *answer)
{
	uint32_t id = take_hash(answer, &fetching->origins);
	struct aggregate_origin origin = { 0 };

	row_take_item(answer, origin_columns, &origin);
	vec_push(&fetching->origin_items, origin);
	fetching->origins.items[id].id_plus_one = (uint32_t)fetching->origin_items.count;
}

static void take_stack(struct fetching *fetching, struct answer *answer)
{
	vec_push(&fetching->paths, take_hash(answer, &fetching->stacks));
	uint64_t depth = row_take_count(answer);

	vec_push(&fetching->paths, (uint32_t)depth);
	while (depth--)
		vec_push(&fetching->paths, take_hash(answer, &fetching->frames));
}

static void take_frame(struct fetching *fetching, struct answer *answer)
{
	uint32_t id = take_hash(answer, &fetching->frames);
	struct aggregate_frame frame = { 0 };

	row_take_item(answer, frame_columns, &frame);
	fetching->frames.items[id].id_plus_one = set_intern(&answer->aggregate->frames, &frame) + 1;
}

static struct error *fetch_names(struct fetching *fetching)
{
	static const struct aggregate_column stack_columns[] = { { "frames" }, { 0 } };

	return fetch_by_hash(fetching, "origins", &fetching->origins, origin_columns, take_origin) ?:
		       fetch_by_hash(fetching, "stacks", &fetching->stacks, stack_columns, take_stack) ?:
		       fetch_by_hash(fetching, "frames", &fetching->frames, frame_columns,
				     take_frame);
}

// A stack that lacks a frame stays unknown.
static void grow_tree(struct fetching *fetching)
{
	const uint32_t *end = fetching->paths.items + fetching->paths.count;

	for (const uint32_t *path = fetching->paths.items; path < end; path += 2 + path[1]) {
		uint32_t node = AGGREGATE_ROOT, depth = 0;

		for (; depth < path[1] && fetching->frames.items[path[2 + depth]].id_plus_one;
		     depth++)
			node = aggregate_node(fetching->answer.aggregate, node,
					      fetching->frames.items[path[2 + depth]].id_plus_one -
						      1);
		fetching->stacks.items[path[0]].id_plus_one = depth == path[1] ? node + 1 : 0;
	}
}

static void add_rows(struct fetching *fetching)
{
	struct aggregate *aggregate = fetching->answer.aggregate;
	uint64_t nameless = 0;

	vec_for_each(row, &fetching->rows) {
		uint32_t origin = fetching->origins.items[row->origin].id_plus_one;
		uint32_t node = fetching->stacks.items[row->stack].id_plus_one;

		if (!origin || !node) {
			nameless += row->samples;
			continue;
		}
		struct aggregate_origin whole = fetching->origin_items.items[origin - 1];

		whole.labels.source = row->source;
		whole.labels.cgroup = row->cgroup;
		uint32_t entry = aggregate_entry(aggregate, set_intern(&aggregate->origins, &whole),
						 node - 1);

		aggregate_add_samples(
			aggregate,
			(struct aggregate_row){ { row->time, entry }, row->samples, row->period });
	}
	if (nameless)
		aggregate->damage = g_strdup_printf(
			"%" PRIu64 " samples left out, whose stacks or names the server lacks",
			nameless);
}

struct error *clickhouse_fetch(struct clickhouse *server, const struct store_query *query,
			       struct aggregate *aggregate)
{
	AUTO(fetching_clear)
	struct fetching fetching = { server, query, { aggregate }, OUT_MEMORY, UINT64_MAX };
	struct error *err = choose_intervals(&fetching);

	if (err || !fetching.chosen.size)
		return err;
	g_autofree char *in_time = time_test(fetching.first, fetching.last);

	aggregate->step_ns = store_query_step(query, fetching.first, fetching.last);
	fetching.bucket = g_strdup_printf("toUInt64(intDiv(toUInt32(time), %" PRIu64 "))",
					  aggregate->step_ns / NSEC_PER_SEC);
	fetching.is_chosen = g_strconcat(in_time,
					 " AND series IN (SELECT chosen_series FROM wanted)"
					 " AND batch IN (SELECT chosen_batch FROM wanted)",
					 NULL);
	if ((err = fetch_intervals(&fetching)) || (err = fetch_samples(&fetching)) ||
	    !fetching.rows.count || (err = fetch_names(&fetching)))
		return err;
	grow_tree(&fetching);
	add_rows(&fetching);
	return NULL;
}

static void take_listed(struct fetching *fetching, struct answer *answer)
{
	struct aggregate_interval interval = { { take_source(answer) } };

	interval.start = row_take_u64(answer);
	interval.end = row_take_u64(answer);
	aggregate_add_interval(answer->aggregate, interval);
}

struct error *clickhouse_list_series(struct clickhouse *server, struct aggregate *aggregate)
{
	struct fetching fetching = { server, .answer = { aggregate } };

	return ask(
		&fetching,
		(struct request){ g_strdup(
			"SELECT any(host), any(labels), min(start_ns), max(end_ns) FROM {db}.intervals GROUP BY series LIMIT 200000") },
		take_listed);
}
