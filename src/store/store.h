// A place that keeps profiles over time: a folder, or a ClickHouse database by its URL.
#pragma once

#include "store/query.h"

bool store_is_url(const char *place);
// Also false for a folder that no agent has written to.
bool store_exists(const char *place);

// If the query selects no samples, the error says what the store does hold.
struct error *store_read(const char *place, const struct store_query *query,
			 struct aggregate **ret);
