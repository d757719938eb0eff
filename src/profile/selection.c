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

static struct span time_of_samples(const struct recording *recording)
{
	struct span whole = { UINT64_MAX, 0 };

	FOR_EACH_RECORD(record, recording->data, recording->size) {
		if (record->type != PERF_RECORD_SAMPLE)
			continue;
		uint64_t time = recording_time_of(recording, record);

		whole = (struct span){ MIN(whole.first, time), MAX(whole.last, time) };
	}
	whole.first = MIN(whole.first, whole.last);
	return whole;
}

struct error *selection_parse_times(struct selection *selection, const char *text,
				    const struct recording *recording)
{
	bool relative = strchr(text, '%');
	// A space parts two ranges, unless it stands beside the sign that joins the ends of one.
	g_auto(GStrv) pieces = g_regex_split_simple(
		"\\s*([-/]|,(?=\\s*[\\d.]+(?:\\s*$|\\s+[^\\s,])|\\s*$))\\s*", text, G_REGEX_RAW, 0);
	g_autofree char *tight = g_strjoinv("", pieces);
	g_auto(GStrv) words = g_strsplit_set(tight, relative ? ", " : " ", -1);
	struct span whole = relative ? time_of_samples(recording) : (struct span){ 0 };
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
