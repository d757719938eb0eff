#include "perfdata/tracing_data.h"

#include <unistd.h>

#include "perfdata/section.h"

#define TRACING_MAGIC "\027\010Dtracing"

static bool read_text(struct cursor *cursor, size_t length_size, struct tracing_text *ret)
{
	uint64_t size = 0;
	const void *bytes;

	if (!cursor_copy(cursor, length_size, &size) || !cursor_array(cursor, size, 1, &bytes))
		return false;
	ret->text = bytes;
	ret->size = size;
	return true;
}

static bool read_formats(struct cursor *cursor, const char *system, tracing_text_list *formats)
{
	struct tracing_text format = { .system = system };
	uint32_t count;

	if (!cursor_u32(cursor, &count))
		return false;
	for (uint32_t i = 0; i < count; i++) {
		if (!read_text(cursor, sizeof(uint64_t), &format))
			return false;
		vec_push(formats, format);
	}
	return true;
}

static bool read_preface(struct cursor *cursor, struct tracing_data *ret)
{
	struct {
		uint8_t big_endian, long_size, page_size[4];
	} machine;
	struct tracing_text ring_layout;
	const char *text;

	if (!cursor_string(cursor, &text) || !g_str_has_prefix(text, TRACING_MAGIC) ||
	    !cursor_copy(cursor, sizeof(machine), &machine) || machine.big_endian)
		return false;
	ret->long_size = machine.long_size;
	for (int file = 0; file < 2; file++) // header_page and header_event
		if (!cursor_string(cursor, &text) ||
		    !read_text(cursor, sizeof(uint64_t), &ring_layout))
			return false;
	return true;
}

bool tracing_data_read(const struct features *features, struct tracing_data *ret)
{
	struct cursor cursor = section_cursor(features, FEATURE_TRACING_DATA);
	const char *system;
	uint32_t system_count;

	*ret = (struct tracing_data){ 0 };
	if (!read_preface(&cursor, ret) || !read_formats(&cursor, "ftrace", &ret->formats) ||
	    !cursor_u32(&cursor, &system_count))
		return false;
	for (uint32_t i = 0; i < system_count; i++)
		if (!cursor_string(&cursor, &system) ||
		    !read_formats(&cursor, system, &ret->formats))
			return false;
	return read_text(&cursor, sizeof(uint32_t), &ret->kallsyms) &&
	       read_text(&cursor, sizeof(uint32_t), &ret->strings);
}

void tracing_data_clear(struct tracing_data *tracing)
{
	vec_free(&tracing->formats);
}

bool tracing_data_remove_addresses(struct features *features)
{
	struct tracing_data tracing;
	bool found = tracing_data_read(features, &tracing) &&
		     (tracing.kallsyms.size || tracing.strings.size);

	if (found) {
		size_t size;
		const char *start =
			g_bytes_get_data(features->sections[FEATURE_TRACING_DATA], &size);
		const char *rest = tracing.strings.text + tracing.strings.size;
		GByteArray *out = g_byte_array_new();

		append_bytes(out, start,
			     (size_t)(tracing.kallsyms.text - start) - sizeof(uint32_t));
		append_zeros(out, 2 * sizeof(uint32_t));
		append_bytes(out, rest, (size_t)(start + size - rest));
		section_store(features, FEATURE_TRACING_DATA, out);
	}
	tracing_data_clear(&tracing);
	return found;
}

static void append_file(GByteArray *out, const char *text)
{
	append_u64(out, strlen(text));
	append_bytes(out, text, strlen(text));
}

void features_set_tracing_data(struct features *features, const char *header_page,
			       const char *header_event,
			       const struct feature_tracepoint *tracepoints, size_t count)
{
	const uint8_t little_endian_long[] = { 0, sizeof(long) };
	GByteArray *out = g_byte_array_new();

	append_text(out, TRACING_MAGIC "0.6");
	append_bytes(out, little_endian_long, sizeof(little_endian_long));
	append_u32(out, (uint32_t)getpagesize());
	append_text(out, "header_page");
	append_file(out, header_page);
	append_text(out, "header_event");
	append_file(out, header_event);
	append_u32(out, 0); // No formats of ftrace's own.
	append_u32(out, (uint32_t)count);
	for (size_t i = 0; i < count; i++) { // A system may be named any number of times.
		append_text(out, tracepoints[i].system);
		append_u32(out, 1);
		append_file(out, tracepoints[i].format);
	}
	append_zeros(out, 2 * sizeof(uint32_t) + sizeof(uint64_t)); // No symbols, strings or comms.
	section_store(features, FEATURE_TRACING_DATA, out);
}
