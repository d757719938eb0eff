// The inside of a ClickHouse client.
#pragma once

#include <stdatomic.h>

#include "base/cursor.h"
#include "base/out.h"
#include "store/clickhouse/clickhouse.h"

enum {
	CLICKHOUSE_VERSION = 1 // Of our tables.
};

struct clickhouse {
	char *url, *endpoint, *database, *cluster;
	char *user, *password;
	_Atomic uint64_t deadline;
	struct curl_library *curl;
	SET(uint64_t) sent; // Hashes of what the server has already.
};

struct request {
	const char *sql;	// "{db}" stands for the database.
	const struct out *rows; // In RowBinary: what is inserted, or else the table `wanted`.
	const char *wanted;	// That table's columns, or NULL.
};

// `ret` may be NULL. The error has errnum ENOENT if a table or the database is missing.
struct error *clickhouse_ask(struct clickhouse *server, const struct request *request,
			     GBytes **ret);

// tables.c
struct error *clickhouse_create_tables(struct clickhouse *server);
// Appends their names with commas between, each within `before`, which opens a backquote, and
// `after`.
void append_columns(GString *sql, const struct aggregate_column *columns, const char *before,
		    const char *after);

// row_binary.c
void row_put_u64(struct out *out, uint64_t number);
void row_put_text(struct out *out, const char *text);
void row_put_column(struct out *out, const struct aggregate_column *column, const void *item);

// A server's answer. Once it is malformed, reads give zeros.
struct answer {
	struct aggregate *aggregate; // Owns the texts.
	struct cursor in;
	bool is_malformed;
};

uint64_t row_take_u64(struct answer *answer);
uint64_t row_take_count(struct answer *answer);
const char *row_take_text(struct answer *answer);
void row_take_item(struct answer *answer, const struct aggregate_column *columns, void *item);
