#include "profile/selection.h"

#include <math.h>

static bool take_number(const char **text, uint64_t most, uint64_t *ret)
{
	char *end;

	if (!g_ascii_isdigit(**text))
		return false;
	*ret = g_ascii_strtoull(*text, &end, 10);
	*text = end;
	return *ret <= most;
}

static bool take(const char **text, char wanted)
{
	bool found = **text == wanted;

	*text += found;
	return found;
}

static bool parse_span(const char *text, struct span *ret)
{
	if (!take_number(&text, INT32_MAX, &ret->first))
		return false;
	ret->last = ret->first;
	if (take(&text, '-') && !take_number(&text, INT32_MAX, &ret->last))
		return false;
	return !*text && ret->first <= ret->last;
}

struct error *spans_parse(const char *list, span_list *spans)
{
	g_auto(GStrv) words = g_strsplit(*list ? list : " ", ",", -1);

	for (char **word = words; *word; word++) {
		struct span span;

		if (!parse_span(g_strstrip(*word), &span))
			return error_advise(error_misuse("'%s' is not a number or a range", *word),
					    "write a list such as 0,4-7");
		vec_push(spans, span);
	}
	return NULL;
}

// Digit by digit, because a double cannot hold the nanoseconds of a long uptime.
static bool take_seconds(const char **text, uint64_t *ret)
{
	if (!take_number(text, UINT64_MAX / NSEC_PER_SEC - 1, ret))
		return false;
	*ret *= NSEC_PER_SEC;
	if (!take(text, '.'))
		return true;
	for (uint64_t place = NSEC_PER_SEC / 10; g_ascii_isdigit(**text); place /= 10)
		*ret += place * (uint64_t)g_ascii_digit_value(*(*text)++);
	return true;
}

static bool parse_absolute(const char *text, struct span *ret)
{
	*ret = (struct span){ 0, UINT64_MAX };
	if (*text != ',' && !take_seconds(&text, &ret->first))
		return false;
	if (take(&text, ',') && *text && !take_seconds(&text, &ret->last))
		return false;
	return !*text && ret->first <= ret->last;
}

static bool take_fraction(const char **text, double *ret)
{
	char *end;

	*ret = g_ascii_strtod(*text, &end) / 100;
	bool found = end != *text;

	*text = end;
	return found && take(text, '%') && *ret >= 0 && *ret <= 1;
}

// "10%-20%", or the same as "10%/2". Neighbouring slices share no sample.
static bool parse_relative(const char *text, struct span whole, struct span *ret)
{
	double from = 0, to, length = (double)MIN(whole.last - whole.first, INT64_MAX);
	uint64_t slice = 1;

	if (!take_fraction(&text, &to))
		return false;
	if (take(&text, '-')) {
		from = to;
		if (!take_fraction(&text, &to))
			return false;
	} else {
		if (take(&text, '/') && !take_number(&text, INT32_MAX, &slice))
			return false;
		from = to * ((double)slice - 1);
		to *= (double)slice;
	}
	if (*text || from < 0 || from >= to || to > 1 + 1e-9)
		return false;
	ret->first = whole.first + (uint64_t)round(from * length);
	ret->last = to >= 1 - 1e-9 ? whole.last : whole.first + (uint64_t)round(to * length) - 1;
	return true;
}

static struct span time_of_samples(const struct record_stream *stream)
{
	struct span whole = { UINT64_MAX, 0 };

	FOR_EACH_HELD_RECORD(record, stream) {
		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		uint64_t time = recording_time_of(stream->recording, record);

		whole = (struct span){ MIN(whole.first, time), MAX(whole.last, time) };
	}
	whole.first = MIN(whole.first, whole.last);
	return whole;
}

uint64_t spans_overlap(const span_list *spans, uint64_t start, uint64_t end)
{
	uint64_t sum = 0;

	vec_for_each(span, spans) {
		uint64_t from = MAX(start, span->first),
			 to = span->last < end ? span->last + 1 : end;

		sum += to - MIN(to, from);
	}
	return MIN(sum, end - start);
}

// A time without a date is the one that is nearest to the samples.
static bool parse_time_of_day(const char *text, const struct feature_clock *clock,
			      struct span whole, uint64_t *ret)
{
	static const int64_t day = 24 * 3600 * (int64_t)NSEC_PER_SEC;
	uint64_t offset = clock->wall_ns - clock->clock_ns;
	uint64_t middle = whole.first + (whole.last - whole.first) / 2 + offset;
	g_autoptr(GTimeZone) here = g_time_zone_new_local();
	g_autoptr(GDateTime) then =
		g_date_time_new_from_unix_local((gint64)(middle / NSEC_PER_SEC));
	g_autofree char *date = then ? g_date_time_format(then, "%F") : g_strdup("");
	g_auto(GStrv) parts = g_regex_split_simple(
		"^(?:(\\d{4}-\\d\\d-\\d\\d)[Tt ])?(\\d?\\d):(\\d\\d)(:\\d\\d(?:\\.\\d+)?)?\\s*(?:(Z|UTC)|([-+][\\d:]+))?()$",
		text, G_REGEX_RAW, 0);

	if (g_strv_length(parts) < 7)
		return false;
	g_autofree char *iso = g_strconcat(*parts[1] ? parts[1] : date, parts[2][1] ? "T" : "T0",
					   parts[2], ":", parts[3], *parts[4] ? parts[4] : ":00",
					   *parts[5] ? "Z" : parts[6], NULL);
	g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(iso, here);

	if (!time || g_date_time_to_unix(time) < 0 || g_date_time_get_year(time) > 2200)
		return false;
	uint64_t wall = (uint64_t)g_date_time_to_unix(time) * NSEC_PER_SEC +
			(uint64_t)g_date_time_get_microsecond(time) * NSEC_PER_USEC;

	if (!*parts[1])
		wall += (uint64_t)(llround((double)(int64_t)(middle - wall) / (double)day) * day);
	*ret = (uint64_t)MAX((int64_t)(wall - offset), 0);
	return true;
}

static struct error *parse_times_of_day(struct selection *selection, const char *text,
					const struct record_stream *stream)
{
	g_auto(GStrv) ends = g_strsplit(text, ",", 2);
	struct span whole = time_of_samples(stream), span = { 0, UINT64_MAX };
	struct feature_clock clock;

	if (!features_get(&stream->recording->features, FEATURE_CLOCK_DATA, &clock, sizeof(clock)))
		return error_advise(
			error_new("--time: this recording does not know the time of day"),
			"write seconds as script prints them; perf records it with -k");
	if ((*g_strstrip(ends[0]) && !parse_time_of_day(ends[0], &clock, whole, &span.first)) ||
	    (ends[1] && *g_strstrip(ends[1]) &&
	     !parse_time_of_day(ends[1], &clock, whole, &span.last)) ||
	    span.first > span.last)
		return error_advise(
			error_misuse("--time: '%s' is not a range of times of day", text),
			"write 14:03,14:05:30 in local time, or 2026-01-31T14:03:00Z,");
	selection->times.count = 0;
	vec_push(&selection->times, span);
	return NULL;
}

struct error *selection_parse_times(struct selection *selection, const char *text,
				    struct record_stream *stream)
{
	struct error *err = strpbrk(text, ":%") ? record_stream_read_all(stream) : NULL;

	if (err || strchr(text, ':'))
		return err ?: parse_times_of_day(selection, text, stream);
	bool relative = strchr(text, '%');
	// A space parts two ranges, unless it stands beside the sign that joins the ends of one.
	g_auto(GStrv) pieces = g_regex_split_simple(
		"\\s*([-/]|,(?=\\s*[\\d.]+(?:\\s*$|\\s+[^\\s,])|\\s*$))\\s*", text, G_REGEX_RAW, 0);
	g_autofree char *tight = g_strjoinv("", pieces);
	g_auto(GStrv) words = g_strsplit_set(tight, relative ? ", " : " ", -1);
	struct span whole = relative ? time_of_samples(stream) : (struct span){ 0 };
	bool valid = true;

	selection->times.count = 0;
	for (char **word = words; valid && *word; word++) {
		struct span span = { 0 };

		if (!**word)
			continue;
		valid = relative ? parse_relative(*word, whole, &span) :
				   parse_absolute(*word, &span);
		vec_push(&selection->times, span);
	}
	if (valid && selection->times.count)
		return NULL;
	return error_advise(error_misuse("--time: '%s' is not a time range", text),
			    "write START,STOP in seconds as script prints them, or a part such as "
			    "10%%-30%% or 25%%/2");
}

void selection_clear(struct selection *selection)
{
	vec_free(&selection->times);
	vec_free(&selection->cpus);
	vec_free(&selection->pids);
	vec_free(&selection->tids);
}
