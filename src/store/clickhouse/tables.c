// The tables, on one server or on a cluster. The SQL suits ClickHouse from 18.16 on.
#include <inttypes.h>

#include "store/clickhouse/server.h"

#define BY_HASH "ORDER BY hash"
#define BY_DAY "PARTITION BY toYYYYMMDD(time) ORDER BY "

static const struct table_schema {
	const char *name;
	const char *before; // The columns, around those of `columns`.
	const struct aggregate_column *columns;
	const char *after;
	const char *engine, *order, *shard;
} tables[] = {
	{ "frames", "hash UInt64, ", frame_columns, "", "ReplacingMergeTree", BY_HASH, "hash" },
	{ "origins", "hash UInt64, ", origin_columns, "", "ReplacingMergeTree", BY_HASH, "hash" },
	{ "stacks", "hash UInt64, frames Array(UInt64)", NULL, "", "ReplacingMergeTree", BY_HASH,
	  "hash" },
	{ "samples",
	  "time DateTime, series UInt64, batch UInt64, origin UInt64, cgroup String, stack UInt64, "
	  "samples UInt64, period UInt64",
	  NULL, "", "MergeTree", BY_DAY "(series, time, origin, stack)", "series" },
	{ "intervals",
	  "time DateTime, series UInt64, batch UInt64, id UInt64, version UInt64, host String, "
	  "labels Array(String), middle_ns UInt64, start_ns UInt64, end_ns UInt64, covered_ns UInt64, "
	  "dropped_ns UInt64, dropped_samples UInt64, "
	  "measures Nested(kind String, subject String, name String, value Float64), events Nested(",
	  event_columns, ")", "MergeTree", BY_DAY "(time, series)", "series" },
};

void append_columns(GString *sql, const struct aggregate_column *columns, const char *before,
		    const char *after)
{
	for (const struct aggregate_column *column = columns; column->name; column++)
		g_string_append_printf(sql, "%s%s%s`%s", column == columns ? "" : ", ", before,
				       column->name, after);
}

static char *columns_of(const struct table_schema *table)
{
	GString *sql = g_string_new(table->before);

	for (const struct aggregate_column *column = table->columns; column && column->name;
	     column++)
		g_string_append_printf(sql, "%s`%s` %s", column == table->columns ? "" : ", ",
				       column->name, column->is_text ? "String" : "UInt64");
	g_string_append(sql, table->after);
	return g_string_free(sql, false);
}

PRINTF_LIKE(2, 3) static struct error *execute(struct clickhouse *server, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *sql = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return clickhouse_ask(server, &(struct request){ sql }, NULL);
}

// What makes a statement reach the whole cluster, for g_free(). That takes a keeper; without one,
// it is empty, and each server gets its tables from the agents that talk to it.
static struct error *find_reach(struct clickhouse *server, char **ret)
{
	g_autoptr(GBytes) found = NULL;
	struct request request = {
		"SELECT name FROM system.tables WHERE database = 'system' AND name = 'zookeeper'"
	};
	struct error *err = server->cluster ? clickhouse_ask(server, &request, &found) : NULL;

	*ret = found && g_bytes_get_size(found) ?
		       g_strdup_printf(" ON CLUSTER `%s`", server->cluster) :
		       g_strdup("");
	return err;
}

static struct error *create_table(struct clickhouse *server, const struct table_schema *table,
				  const char *reach)
{
	g_autofree char *columns = columns_of(table);
	g_autofree char *engine =
		*reach ? g_strdup_printf(
				 "Replicated%s('/clickhouse/tables/{shard}/%s/%s', '{replica}')",
				 table->engine, server->database, table->name) :
			 g_strconcat(table->engine, "()", NULL);
	struct error *err = execute(
		server, "CREATE TABLE IF NOT EXISTS {db}.%s%s%s (%s) ENGINE = %s %s", table->name,
		server->cluster ? "_local" : "", reach, columns, engine, table->order);

	if (err || !server->cluster)
		return err;
	return execute(
		server,
		"CREATE TABLE IF NOT EXISTS {db}.%s%s (%s) ENGINE = Distributed('%s', '%s', '%s_local', %s)",
		table->name, reach, columns, server->cluster, server->database, table->name,
		table->shard);
}

struct error *clickhouse_create_tables(struct clickhouse *server)
{
	g_autofree char *reach = NULL;
	struct error *err = find_reach(server, &reach) ?:
				    execute(server, "CREATE DATABASE IF NOT EXISTS {db}%s", reach);

	for (size_t i = 0; !err && i < ARRAY_LEN(tables); i++)
		err = create_table(server, &tables[i], reach);
	return error_wrap(err, "create the tables");
}

struct error *clickhouse_expire(struct clickhouse *server, uint64_t before)
{
	const char *suffix = server->cluster ? "_local" : "";
	g_autofree char *reach = NULL;
	g_autofree char *sql = g_strdup_printf(
		"SELECT DISTINCT toUInt64(toYYYYMMDD(time)) FROM {db}.intervals "
		"WHERE toDate(time) < toDate(toDateTime(%" PRIu64 ")) LIMIT 1000 FORMAT RowBinary",
		before / NSEC_PER_SEC);
	g_autoptr(GBytes) answer = NULL;
	struct error *err = find_reach(server, &reach) ?:
				    clickhouse_ask(server, &(struct request){ sql }, &answer);
	struct cursor days = cursor_of_bytes(answer);

	// The intervals go last, so that a day which is left half dropped is found again.
	for (uint64_t day; !err && cursor_u64(&days, &day);)
		err = execute(server, "ALTER TABLE {db}.samples%s%s DROP PARTITION %" PRIu64, suffix, reach, day) ?:
			      execute(server,
				      "ALTER TABLE {db}.intervals%s%s DROP PARTITION %" PRIu64,
				      suffix, reach, day);
	return error_wrap(err, "--retain");
}
