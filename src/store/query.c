#include "store/query.h"

#include "base/text.h"

enum {
	MOST_STEPS = 300,
	LONGEST_LABEL = 256,
	MOST_LABELS = 1024,
};

const char *label_value(const char *label, const char *name, size_t name_size)
{
	return !strncmp(label, name, name_size) && label[name_size] == '=' ? label + name_size + 1 :
									     NULL;
}

static bool has_label(const struct profile_source *source, const char *label)
{
	const char *host = label_value(label, "host", strlen("host"));

	return host ? g_str_equal(host, source->host) : g_strv_contains(source->labels, label);
}

bool store_query_matches(const struct store_query *query, const struct profile_source *source)
{
	for (guint i = 0; query->labels && i < query->labels->len; i++) {
		const char *name = query->labels->pdata[i];
		bool found = false;

		for (guint j = 0; !found && j < query->labels->len; j++)
			found = label_value(query->labels->pdata[j], name, strcspn(name, "=")) &&
				has_label(source, query->labels->pdata[j]);
		if (!found)
			return false;
	}
	return true;
}

uint64_t store_query_step(const struct store_query *query, uint64_t first, uint64_t last)
{
	static const uint64_t steps[] = {
		1, 10, 30, 60, 300, 900, 3600, 6 * UINT64_C(3600), 86400
	};
	uint64_t from = MAX(first, query->since), to = MAX(from, MIN(last, query->until));
	size_t step = 0;

	while (step + 1 < ARRAY_LEN(steps) && (to - from) / NSEC_PER_SEC > steps[step] * MOST_STEPS)
		step++;
	return query->step_ns ?: steps[step] * NSEC_PER_SEC;
}

struct error *labels_parse(void *labels, const char *text)
{
	GPtrArray **list = labels;
	g_autofree char *clean = text_clean(text);

	if (!g_regex_match_simple("^[\\w./-]+=.", text, G_REGEX_RAW, 0))
		return error_advise(
			error_misuse("'%s' is not a label", text),
			"write NAME=VALUE, with letters, digits and _ . / - in the name");
	if (!g_str_equal(clean, text) || strlen(text) > LONGEST_LABEL)
		return error_advise(
			error_misuse("the label '%.40s' is not one short line of text", text),
			"give at most %d bytes of UTF-8, without control characters",
			LONGEST_LABEL);
	if (!*list)
		*list = g_ptr_array_new_with_free_func(g_free);
	if ((*list)->len == MOST_LABELS)
		return error_misuse("there are more than %d labels", MOST_LABELS);
	g_ptr_array_add(*list, TAKE(clean));
	return NULL;
}

static bool read_duration(const char *text, uint64_t *ret)
{
	static const char units[] = "smhdw";
	static const double seconds[] = { 1, 60, 3600, 86400, 7 * 86400 };
	double sum = 0;

	do {
		char *end;
		double number = g_ascii_strtod(text, &end);
		const char *unit = *end ? strchr(units, g_ascii_tolower(*end)) : NULL;

		if (!unit || end == text || text + strspn(text, "0123456789.") != end)
			return false;
		sum += number * seconds[unit - units];
		text = end + 1;
	} while (*text);
	*ret = (uint64_t)MIN(sum * NSEC_PER_SEC, 1e19);
	return true;
}

struct error *duration_parse(void *nanoseconds, const char *text)
{
	if (read_duration(text, nanoseconds) && *(uint64_t *)nanoseconds)
		return NULL;
	return error_advise(error_misuse("'%s' is not a duration", text),
			    "write it as in 30s, 15m, 2h or 7d");
}

// GLib wants a whole date and time.
static GDateTime *read_date(const char *text)
{
	g_auto(GStrv) parts = g_regex_split_simple(
		"^(\\d{4}-\\d\\d-\\d\\d)(?:[T ](\\d\\d:\\d\\d)(:\\d\\d(?:[.,]\\d+)?)?)? ?(Z|[-+][\\d:]+)?()$",
		text, G_REGEX_RAW, 0);
	g_autoptr(GTimeZone) here = g_time_zone_new_local();
	g_autofree char *whole = g_strv_length(parts) < 6 ?
					 g_strdup(text) :
					 g_strconcat(parts[1], "T", *parts[2] ? parts[2] : "00:00",
						     *parts[3] ? parts[3] : ":00", parts[4], NULL);

	return g_date_time_new_from_iso8601(whole, here);
}

struct error *moment_parse(const char *text, uint64_t now, uint64_t *ret)
{
	g_autofree char *capitals = g_strstrip(g_ascii_strup(text, -1));
	uint64_t ago = 0;

	if (g_str_equal(capitals, "NOW") || read_duration(capitals, &ago)) {
		*ret = now - MIN(now, ago);
		return NULL;
	}
	g_autoptr(GDateTime) date = read_date(capitals);

	if (!date)
		return error_advise(
			error_misuse("'%s' is not a time", text),
			"write how long ago, as in 15m, 2h or 7d, or a date as in "
			"2026-01-31T14:03, which is local time unless it ends in Z or +01:00");
	*ret = (uint64_t)CLAMP(g_date_time_to_unix(date), 0, UINT32_MAX) * NSEC_PER_SEC +
	       (uint64_t)g_date_time_get_microsecond(date) * NSEC_PER_USEC;
	return NULL;
}

char *moment_text(uint64_t time)
{
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_local((gint64)(time / NSEC_PER_SEC));

	return g_date_time_format(date, "%FT%T%:z");
}
