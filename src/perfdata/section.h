// What the feature sections are made of, in both directions.
#pragma once

#include "base/cursor.h"
#include "perfdata/append.h"
#include "perfdata/features.h"

// Over an absent section, a cursor is empty.
static inline struct cursor section_cursor(const struct features *features, enum feature feature)
{
	GBytes *section = features->sections[feature];
	return section ? cursor_of_bytes(section) : cursor_of("", 0);
}

// A string is a 32-bit length and that many bytes, which hold its NUL.
static inline bool section_string(struct cursor *cursor, const char **ret)
{
	uint32_t size;
	const void *bytes;

	if (!cursor_u32(cursor, &size) || !cursor_array(cursor, size, 1, &bytes))
		return false;
	*ret = bytes;
	return memchr(bytes, 0, size);
}

static inline void append_section_string(GByteArray *out, const char *text)
{
	// perf reckons where the topology ends as if every string were padded like its own.
	append_u32(out, (uint32_t)(strlen(text) + 64) / 64 * 64);
	size_t begin = out->len;
	append_text(out, text);
	append_padding(out, begin, 64);
}

// A list is a 32-bit count and that many strings. NULL if it is malformed; g_strfreev() frees it.
char **section_string_list(struct cursor *cursor);
void append_section_string_list(GByteArray *out, const char *const *strings);

// Frees `built`.
static inline void section_store(struct features *features, enum feature feature, GByteArray *built)
{
	features_take(features, feature, g_byte_array_free_to_bytes(built));
}
