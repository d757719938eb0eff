#include "count/saved.h"

#include <math.h>

#include <jansson.h>

#include "base/text.h"

// Far above any count, and far enough below the largest double for sums of squares.
#define LARGEST_VALUE 1e30
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
	LONGEST_OBJECT = 16 << 20
};

static const char *text_of(const json_t *object, const char *member)
{
	return json_string_value(json_object_get(object, member));
}

static char *name_of(const json_t *object)
{
	static const char *const places[] = { "core", "die", "socket", "node", "thread" };
	g_autoptr(GString) name = g_string_new(NULL);
	json_int_t occurrence = json_integer_value(json_object_get(object, "occurrence"));

	if (text_of(object, "cpu"))
		g_string_append_printf(name, "CPU%s ", text_of(object, "cpu"));
	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		if (text_of(object, places[i]))
			g_string_append_printf(name, "%s ", text_of(object, places[i]));
	g_string_append(name, text_of(object, "event"));
	if (text_of(object, "cgroup"))
		g_string_append_printf(name, " %s", text_of(object, "cgroup"));
	if (occurrence > 1)
		g_string_append_printf(name, " #%" JSON_INTEGER_FORMAT, occurrence);
	return text_clean(name->str);
}

static struct error *add_value(struct saved_count *count, double value)
{
	if (!(value >= 0 && value <= LARGEST_VALUE))
		return error_new("%g is not a possible count", value);
	vec_push(&count->runs, value);
	return NULL;
}

// perf's own files have only this.
static struct error *add_counter_value(struct saved_count *count, const json_t *member)
{
	const char *text = json_string_value(member);
	char *end = NULL;
	double value;

	if (json_is_number(member))
		return add_value(count, json_number_value(member));
	if (text && text[0] == '<')
		return NULL;
	value = text ? g_ascii_strtod(text, &end) : 0;
	if (!text || end == text || *end)
		return error_new("\"counter-value\" is not a number");
	return add_value(count, value);
}

static struct error *add_runs(struct saved_count *count, const json_t *object)
{
	const json_t *runs = json_object_get(object, "runs");

	if (!runs)
		return add_counter_value(count, json_object_get(object, "counter-value"));
	if (!json_is_array(runs))
		return error_new("\"runs\" is not a list");
	for (size_t i = 0; i < json_array_size(runs); i++) {
		const json_t *run = json_array_get(runs, i);
		struct error *err;

		if (json_is_null(run))
			continue;
		if (!json_is_number(run))
			return error_new("run %zu is not a number", i + 1);
		if ((err = add_value(count, json_number_value(run))))
			return err;
	}
	return NULL;
}

static void add_doubts(struct saved_count *count, double doubt)
{
	while (count->doubts.count < count->runs.count)
		vec_push(&count->doubts, CLAMP(doubt, 0, LARGEST_VALUE));
}

static struct error *add_times(struct saved_counts *saved, const json_t *object)
{
	const json_t *elapsed = json_object_get(object, "elapsed-runs");
	const json_t *starts = json_object_get(object, "started-runs");
	struct error *err = NULL;

	for (size_t i = 0; !err && i < json_array_size(elapsed); i++) {
		err = add_value(&saved->elapsed,
				1000 * json_number_value(json_array_get(elapsed, i)));
		vec_push(&saved->starts, json_number_value(json_array_get(starts, i)));
	}
	add_doubts(&saved->elapsed, 0);
	return err;
}

static struct error *add_object(struct saved_counts *saved, const json_t *object)
{
	g_autofree char *name = name_of(object);
	g_autofree char *unit = text_clean(text_of(object, "unit") ?: "");
	const char *contexts = text_of(object, "contexts");
	struct saved_count *count = g_hash_table_lookup(saved->by_name, name);

	if (json_object_get(object, "interval"))
		return error_advise(error_new("intervals cannot be compared"),
				    "Count with -r in place of -I.");
	if (!count) {
		count = g_new(struct saved_count, 1);
		*count = (struct saved_count){ TAKE(name), TAKE(unit), g_strdup(contexts) };
		g_ptr_array_add(saved->counts, count);
		g_hash_table_insert(saved->by_name, count->name, count);
	} else if (strcmp(count->unit, unit) != 0 || g_strcmp0(count->contexts, contexts) != 0) {
		return error_advise(
			error_new("%s has another unit or filter than on an earlier line", name),
			"Append only counts that were taken with the same flags.");
	}
	saved->object_count++;
	struct error *err = add_runs(count, object);

	add_doubts(count, json_number_value(json_object_get(object, "entry-margin")));
	return err ?: add_times(saved, object);
}

static struct error *add_text(struct saved_counts *saved, const char *text, size_t length)
{
	json_auto_t *object = NULL;
	json_error_t problem;

	if (length > LONGEST_OBJECT)
		return error_new("it is longer than %d MB", LONGEST_OBJECT >> 20);
	object = json_loadb(text, length, 0, &problem);
	if (!object) {
		g_autofree char *cause = text_clean(problem.text);

		return error_advise(
			error_new("%s", cause),
			"Each line must be one whole JSON object, as stat --json -o FILE "
			"writes it.");
	}
	// perf gives a second derived figure a line of its own.
	return text_of(object, "event") ? add_object(saved, object) : NULL;
}

static void free_count(void *element)
{
	struct saved_count *count = element;

	g_free(count->name);
	g_free(count->unit);
	g_free(count->contexts);
	vec_free(&count->runs);
	vec_free(&count->doubts);
	g_free(count);
}

struct saved_counts *saved_counts_create(void)
{
	struct saved_counts *saved = g_new0(struct saved_counts, 1);

	saved->counts = g_ptr_array_new_with_free_func(free_count);
	saved->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	saved->elapsed = (struct saved_count){ "elapsed", "msec" };
	return saved;
}

// The length of the object that starts the text, or all of the text if it does not end.
static size_t object_length(const char *text, size_t size)
{
	size_t depth = 0;
	bool quoted = false;

	for (size_t at = 0; at < size; at++) {
		if (quoted && text[at] == '\\')
			at++;
		else if (text[at] == '"')
			quoted = !quoted;
		else if (!quoted && text[at] == '{')
			depth++;
		else if (!quoted && text[at] == '}' && !--depth)
			return at + 1;
	}
	return size;
}

static size_t line_number(const char *text, size_t end)
{
	size_t number = 1;

	for (size_t at = 0; at < end; at++)
		number += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n');
	return number;
}

// Also what jq and editors put around objects: an array's punctuation, and the byte order marks of
// files that were joined.
static bool may_precede_object(char c)
{
	return g_ascii_isspace(c) || strchr("[," BYTE_ORDER_MARK, c);
}

// The workload's own output, up to the end of its line or to a count that was printed after it.
static size_t foreign_length(const char *text, size_t size)
{
	static const char count_member[] = "\"counter-value\"";
	size_t length = 1;

	while (length < size && !strchr("\r\n", text[length]))
		length++;
	const char *member = memmem(text, length, count_member, strlen(count_member));
	const char *start = member ? memrchr(text, '{', (size_t)(member - text)) : NULL;

	return start ? (size_t)(start - text) : length;
}

struct error *saved_counts_add(struct saved_counts *saved, const char *text, size_t size)
{
	size_t earlier = saved->object_count;

	if (size && memchr(text, 0, size))
		return error_advise(error_new("it is not UTF-8 text"), "Save it as UTF-8.");
	for (size_t at = 0, length; at < size; at += length) {
		struct error *err;

		length = 1;
		if (text[at] == '{') {
			length = object_length(text + at, size - at);
			if ((err = add_text(saved, text + at, length)))
				return error_wrap(err, "line %zu", line_number(text, at));
		} else if (!may_precede_object(text[at])) {
			length = foreign_length(text + at, size - at);
		}
	}
	if (saved->object_count == earlier)
		return error_advise(error_new("it holds no counts"),
				    "Write it with: cleanperf stat --json -r 10 -o FILE COMMAND");
	return NULL;
}

void saved_counts_destroy(struct saved_counts *saved)
{
	g_hash_table_unref(saved->by_name);
	g_ptr_array_unref(saved->counts);
	vec_free(&saved->elapsed.runs);
	vec_free(&saved->elapsed.doubts);
	vec_free(&saved->starts);
	g_free(saved);
}
