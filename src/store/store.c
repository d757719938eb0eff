#include "store/store.h"

#include <inttypes.h>

#include "store/clickhouse/clickhouse.h"
#include "store/folder.h"

enum {
	MOST_LISTED = 12
};

bool store_is_url(const char *place)
{
	return g_regex_match_simple("^[a-z][a-z0-9+.-]*://", place, G_REGEX_RAW | G_REGEX_CASELESS,
				    0);
}

bool store_exists(const char *place)
{
	return store_is_url(place) || folder_is_store(place);
}

static int by_text(const void *left, const void *right)
{
	return strcmp(left, right);
}

static void append_some(GString *text, const char *title, GHashTable *names)
{
	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(names), by_text);
	guint listed = 0;

	for (const GList *name = sorted; name && listed < MOST_LISTED; name = name->next)
		g_string_append_printf(text, "%s%s", listed++ ? ", " : title, (char *)name->data);
	if (listed < g_hash_table_size(names))
		g_string_append_printf(text, " and %u more", g_hash_table_size(names) - listed);
}

static char *describe_contents(const struct aggregate *all)
{
	g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) labels = g_hash_table_new(g_str_hash, g_str_equal);
	uint64_t first = UINT64_MAX, last = 0;

	vec_for_each(interval, &all->intervals) {
		first = MIN(first, interval->start);
		last = MAX(last, interval->end);
		g_hash_table_add(hosts, (void *)interval->moment.source->host);
		for (const char **label = interval->moment.source->labels; *label; label++)
			g_hash_table_add(labels, (void *)*label);
	}
	g_autofree char *from = moment_text(first), *to = moment_text(last);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "it holds %s to %s", from, to);
	append_some(text, ", of the hosts ", hosts);
	append_some(text, "; with the labels ", labels);
	return g_string_free(text, false);
}

static struct error *explain_emptiness(const char *place, struct clickhouse *server,
				       const struct aggregate *answer)
{
	AUTO(aggregate_destroyp) struct aggregate *all = aggregate_create(false);
	struct error *err = server ? clickhouse_list_series(server, all) :
				     folder_read(place, &STORE_QUERY_ALL, SEGMENT_INTERVALS, all);
	uint64_t dropped = 0;

	if (err)
		return err;
	if (!all->intervals.count)
		return error_advise(
			error_new("%s holds no samples%s%s", place, all->damage ? ": " : "",
				  all->damage ?: ""),
			"run 'cleanperf agent --store %s', and wait for its first flush", place);
	g_autofree char *contents = describe_contents(all);

	vec_for_each(interval, &answer->intervals)
		dropped += interval->dropped_samples;
	err = dropped ? error_new("all %" PRIu64
				  " samples of that time were dropped before they reached %s",
				  dropped, place) :
			error_new("%s has no samples for that time and those labels", place);
	return error_advise(err, "%s", contents);
}

struct error *store_read(const char *place, const struct store_query *query, struct aggregate **ret)
{
	AUTO(aggregate_destroyp) struct aggregate *aggregate = aggregate_create(query->keeps_times);
	AUTO(clickhouse_destroyp) struct clickhouse *server = NULL;
	struct error *err = !store_is_url(place) ?
				    folder_read(place, query, SEGMENT_ALL, aggregate) :
			    clickhouse_create(place, NULL, &server) ?:
				    clickhouse_fetch(server, query, aggregate);

	if (err)
		return err;
	if (!aggregate->events.count)
		return explain_emptiness(place, server, aggregate);
	*ret = TAKE(aggregate);
	return NULL;
}
