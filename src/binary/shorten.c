#include "binary/shorten.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define ELLIPSIS "..."
enum {
	ELLIPSIS_WIDTH = sizeof(ELLIPSIS) - 1,
	MAX_KEPT_DEPTH = 6,
	MOST_COMPARED = 64, // Of the names that look alike.
	WIDEST_WORD = 24,
};

// The length of the token at `at`. Operators are taken whole, as their angles are not brackets.
static size_t token_length(const char *at)
{
	static const char *const operators[] = {
		"operator<=>", "operator<<", "operator>>", "operator<", "operator>", "->",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
		if (at[0] == operators[i][0] && g_str_has_prefix(at, operators[i]))
			return strlen(operators[i]);
	return 1;
}

// Keeps `kept_depth` levels of template arguments.
static char *collapse_arguments(const char *name, size_t kept_depth)
{
	GString *text = g_string_new(NULL);
	size_t depth = 0;

	// Rust's "<Type as Trait>::method" starts with the part that matters most.
	if (name[0] == '<')
		kept_depth++;
	for (const char *at = name; *at;) {
		size_t length = token_length(at);

		if (*at == '>' && depth)
			depth--;
		if (depth <= kept_depth)
			g_string_append_len(text, at, (gssize)length);
		if (*at == '<' && depth++ == kept_depth)
			g_string_append(text, ELLIPSIS);
		at += length;
	}
	if (depth) // Not a template after all.
		g_string_assign(text, name);
	return g_string_free(text, false);
}

static size_t characters(const char *text)
{
	return (size_t)g_utf8_strlen(text, -1);
}

// The end of a qualified name says the most.
static char *keep_end(const char *name, size_t width)
{
	const char *mark = width > ELLIPSIS_WIDTH ? ELLIPSIS : "";
	size_t dropped = characters(name) - (width - strlen(mark));

	return g_strconcat(mark, g_utf8_offset_to_pointer(name, (glong)dropped), NULL);
}

char *name_shorten(const char *name, size_t width)
{
	char *shortened = g_strdup(name);

	for (size_t depth = MAX_KEPT_DEPTH + 1; depth-- && characters(shortened) > width;) {
		g_free(shortened);
		shortened = collapse_arguments(name, depth);
	}
	if (characters(shortened) <= width)
		return shortened;

	g_autofree char *collapsed = shortened;
	// What tells a function from its namesakes gives way before its own name does.
	const char *origin = g_str_has_suffix(collapsed, ")") ? strstr(collapsed, " (") : NULL;
	size_t taken = origin ? (size_t)g_utf8_pointer_to_offset(collapsed, origin + 2) : width;

	if (taken + ELLIPSIS_WIDTH >= width)
		return keep_end(collapsed, width);
	g_autofree char *end = keep_end(origin + 2, width - taken);

	return g_strdup_printf("%.*s%s", (int)(origin + 2 - collapsed), collapsed, end);
}

static bool is_in_word(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c & 0x80;
}

// The words of `name` at which it first differs from each of the others.
static char *distinguishing_words(const char *name, const GPtrArray *others)
{
	g_autofree bool *differs = g_new0(bool, strlen(name) + 1);
	GString *words = g_string_new(NULL);

	for (guint i = 0; i < MIN(others->len, MOST_COMPARED); i++) {
		const char *other = others->pdata[i];
		size_t at = 0;

		while (name[at] && name[at] == other[at])
			at++;
		if (name[at] == other[at])
			continue;
		while (at && is_in_word(name[at - 1]))
			at--;
		differs[at] = true;
	}
	for (size_t at = 0; name[at]; at++) {
		size_t size = 0;

		while (differs[at] && (!size || is_in_word(name[at + size])))
			size++;
		g_autofree char *word = size ? g_strndup(name + at, size) : NULL;
		g_autofree char *shown = word ? name_shorten(word, WIDEST_WORD) : NULL;

		if (shown)
			g_string_append_printf(words, "%s%s", words->len ? ", " : " [", shown);
	}
	g_string_append(words, words->len ? "]" : "");
	return g_string_free(words, false);
}

void names_shorten_apart(char **names, size_t count, size_t width)
{
	g_autoptr(GHashTable) alike = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							    (GDestroyNotify)g_ptr_array_unref);

	for (size_t i = 0; i < count; i++) {
		char *shortened = name_shorten(names[i], width);
		GPtrArray *group = g_hash_table_lookup(alike, shortened);

		if (group)
			g_free(shortened);
		else
			g_hash_table_insert(alike, shortened,
					    group = g_ptr_array_new_with_free_func(g_free));
		g_ptr_array_add(group, g_strdup(names[i]));
	}
	for (size_t i = 0; i < count; i++) {
		g_autofree char *whole = names[i], *shortened = name_shorten(whole, width);
		g_autofree char *words =
			distinguishing_words(whole, g_hash_table_lookup(alike, shortened));
		g_autofree char *start =
			name_shorten(whole, width - MIN(characters(words), width / 2));

		names[i] = g_strconcat(start, words, NULL);
	}
}
