#include "query/name_set.h"

#include <string.h>

#define FILE_PREFIX "file://"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LARGEST_FILE_MB 64

GHashTable *name_set_of(const char *name)
{
	GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	if (name)
		g_hash_table_add(names, g_strdup(name));
	return names;
}

static struct error *add_file(GHashTable *names, const char *path)
{
	GError *failure = NULL;
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &failure);

	if (!file)
		return error_from_glib(failure);
	const char *bytes = g_mapped_file_get_contents(file);
	size_t size = g_mapped_file_get_length(file);

	if (!size || size > LARGEST_FILE_MB << 20 || !g_utf8_validate_len(bytes, size, NULL))
		return error_new("%s is empty, over %d MB or not UTF-8", path, LARGEST_FILE_MB);
	g_autofree char *text = g_strndup(bytes, size);
	char *rest = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);

	while (rest) {
		char *line = strsep(&rest, "\r\n");

		if (*g_strstrip(line))
			g_hash_table_add(names, g_strdup(line));
	}
	return NULL;
}

static struct error *add_item(GHashTable *names, const char *start, const char *end)
{
	g_autofree char *item = g_strstrip(g_strndup(start, (size_t)(end - start)));

	if (g_str_has_prefix(item, FILE_PREFIX))
		return error_advise(add_file(names, item + strlen(FILE_PREFIX)),
				    "give a text file with one name on each line");
	g_hash_table_add(names, TAKE(item));
	return NULL;
}

// Commas between brackets are part of a name such as map<int, int>::find.
struct error *name_set_parse(GHashTable *names, const char *list)
{
	int depth = 0;

	// The whole may be one name, with any commas and spaces in it.
	if (!g_str_has_prefix(list, FILE_PREFIX))
		g_hash_table_add(names, g_strdup(list));

	for (const char *start = list, *at = list;; at++) {
		if (!*at || (*at == ',' && !depth)) {
			struct error *err = add_item(names, start, at);

			if (err || !*at)
				return err;
			start = at + 1;
		}
		depth = MAX(depth + !!strchr("<([", *at) - !!strchr(">)]", *at), 0);
	}
}
