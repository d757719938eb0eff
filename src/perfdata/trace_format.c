#include "perfdata/trace_format.h"

#include "perfdata/tracing_data.h"

enum {
	MOST_FIELDS = 1024
};

// "field:TYPE NAME[SIZE];\toffset:8;\tsize:16;\tsigned:0;"
#define FIELD_LINE                                                                       \
	"^\\s*field:(.{1,200}?)\\s*(\\w{1,200})(\\[.{0,200}\\])?;\\s*offset:(\\d{1,5});" \
	"\\s*size:(\\d{1,5});(?:\\s*signed:(\\d);)?"

static uint32_t group_number(const GMatchInfo *match, int group)
{
	g_autofree char *text = g_match_info_fetch(match, group);

	return text ? (uint32_t)g_ascii_strtoull(text, NULL, 10) : 0;
}

static struct trace_field field_of(const GMatchInfo *match)
{
	g_autofree char *dimension = g_match_info_fetch(match, 3);
	struct trace_field field = { g_match_info_fetch(match, 2), g_match_info_fetch(match, 1),
				     group_number(match, 4), group_number(match, 5),
				     group_number(match, 6) };

	if (g_str_has_prefix(field.type, "__data_loc"))
		field.placing = FIELD_DATA_LOC;
	else if (g_str_has_prefix(field.type, "__rel_loc"))
		field.placing = FIELD_REL_LOC;
	if (*dimension || field.placing != FIELD_IN_PLACE || field.size > sizeof(uint64_t))
		field.kind = strstr(field.type, "char") && !strstr(field.type, "unsigned") ?
				     FIELD_TEXT :
				     FIELD_BYTES;
	return field;
}

// What follows the label at the start of a line, for g_free().
static char *line_after(const char *text, const char *label)
{
	const char *start = strstr(text, label);

	start = start ? start + strlen(label) : "";
	return g_strndup(start, strcspn(start, "\n"));
}

static void parse(struct trace_format *format, const char *system, const char *text,
		  const GRegex *pattern)
{
	g_autofree char *name = line_after(text, "name: ");
	g_autoptr(GMatchInfo) match = NULL;

	format->name = g_strconcat(system, ":", name, NULL);
	for (g_regex_match(pattern, text, 0, &match);
	     g_match_info_matches(match) && format->fields.count < MOST_FIELDS;
	     g_match_info_next(match, NULL))
		vec_push(&format->fields, field_of(match));
}

struct trace_format *trace_formats_of(const struct recording *recording)
{
	struct trace_format *formats = g_new0(struct trace_format, recording->event_count);
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	AUTO(tracing_data_clear) struct tracing_data tracing;

	tracing_data_read(&recording->features, &tracing); // A part is better than nothing.
	if (!tracing.formats.count)
		return formats;
	g_autoptr(GRegex) pattern =
		g_regex_new(FIELD_LINE, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);

	for (size_t i = 0; i < tracing.formats.count; i++) {
		struct tracing_text *format = &tracing.formats.items[i];
		g_autofree char *text = g_strndup(format->text, format->size);
		g_autofree char *id = line_after(text, "\nID: ");

		g_hash_table_insert(by_id, GSIZE_TO_POINTER(g_ascii_strtoull(id, NULL, 10)),
				    format);
	}
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct perf_event_attr *attr = &recording->events[i].attr;
		const struct tracing_text *format =
			g_hash_table_lookup(by_id, GSIZE_TO_POINTER(attr->config));

		if (format && attr->type == PERF_TYPE_TRACEPOINT) {
			g_autofree char *text = g_strndup(format->text, format->size);

			parse(&formats[i], format->system, text, pattern);
		}
	}
	return formats;
}

void trace_formats_free(struct trace_format *formats, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		vec_for_each(field, &formats[i].fields) {
			g_free(field->name);
			g_free(field->type);
		}
		vec_free(&formats[i].fields);
		g_free(formats[i].name);
	}
	g_free(formats);
}

const struct trace_field *trace_format_field(const struct trace_format *format, const char *name)
{
	vec_for_each(field, &format->fields) {
		if (g_str_equal(field->name, name))
			return field;
	}
	return NULL;
}

const struct trace_field *trace_format_find(const struct trace_format *format, const char *event,
					    const char *spelling)
{
	const char *dot = strrchr(spelling, '.');
	g_autofree char *part = g_strndup(spelling, dot ? dot - spelling : 0);

	return strstr(event, part) ? trace_format_field(format, dot ? dot + 1 : spelling) : NULL;
}

bool trace_field_is_common(const struct trace_field *field)
{
	return g_str_has_prefix(field->name, "common_") ||
	       g_str_has_prefix(field->name, "__probe_");
}

static bool part_of_data(const struct perf_sample *sample, uint32_t offset, uint32_t size,
			 struct cursor *ret)
{
	struct cursor data = cursor_of(sample->raw, sample->raw_size);

	return cursor_skip(&data, offset) && cursor_slice(&data, size, ret);
}

bool trace_field_number(const struct trace_field *field, const struct perf_sample *sample,
			uint64_t *ret)
{
	struct cursor bytes;

	if (!field || !field->size || field->size > sizeof(*ret) ||
	    !part_of_data(sample, field->offset, field->size, &bytes))
		return false;
	unsigned int unused_bits = 64 - 8 * field->size;

	*ret = 0;
	memcpy(ret, bytes.pos, field->size);
	if (field->is_signed && field->kind == FIELD_NUMBER)
		*ret = (uint64_t)((int64_t)(*ret << unused_bits) >> unused_bits);
	return true;
}

bool trace_field_bytes(const struct trace_field *field, const struct perf_sample *sample,
		       struct cursor *ret)
{
	uint64_t word = 0;

	if (!field ||
	    (field->placing != FIELD_IN_PLACE && !trace_field_number(field, sample, &word)))
		return false;
	uint32_t base = field->placing == FIELD_REL_LOC ? field->offset + field->size : 0;

	if (!(field->placing == FIELD_IN_PLACE ?
		      part_of_data(sample, field->offset, field->size, ret) :
		      part_of_data(sample, base + (uint16_t)word, (uint16_t)(word >> 16), ret)))
		return false;
	if (field->kind == FIELD_TEXT && cursor_left(ret))
		ret->end = ret->pos + strnlen((const char *)ret->pos, cursor_left(ret));
	return true;
}
