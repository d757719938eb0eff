// The part of the catalog that the words of `list` select.
#include <fnmatch.h>

#include "events/catalog.h"

// The kind's bit, or 0 if the word is a pattern.
static unsigned int kind_named(const char *word)
{
	static const struct {
		const char *word;
		enum event_kind kind;
	} kinds[] = {
		{ "hw", KIND_HARDWARE },
		{ "hardware", KIND_HARDWARE },
		{ "sw", KIND_SOFTWARE },
		{ "software", KIND_SOFTWARE },
		{ "cache", KIND_CACHE },
		{ "hwcache", KIND_CACHE },
		{ "pmu", KIND_PMU },
		{ "set", KIND_SET },
		{ "sets", KIND_SET },
		{ "vendor", KIND_VENDOR },
		{ "pfm", KIND_VENDOR },
		{ "tracepoint", KIND_TRACEPOINT },
		{ "metric", KIND_METRIC },
		{ "metrics", KIND_METRIC },
		{ "metricgroup", KIND_METRIC },
		{ "metricgroups", KIND_METRIC },
	};
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		if (g_str_equal(word, kinds[i].word))
			return 1U << kinds[i].kind;
	}
	return 0;
}

static bool name_matches(const char *word, const char *name)
{
	if (!name)
		return false;
	return strpbrk(word, "*?[") ? fnmatch(word, name, FNM_CASEFOLD) == 0 :
				      strcasestr(name, word) != NULL;
}

static bool is_wanted(const struct catalog_entry *entry, char *const *words)
{
	// A set that is missing is worth a line, since its description says how to get it.
	if (!entry->available && entry->kind != KIND_SET)
		return false;
	for (char *const *word = words; *word; word++) {
		unsigned int kind = kind_named(*word);
		if (kind ? kind >> entry->kind & 1 :
			   name_matches(*word, entry->name) || name_matches(*word, entry->alias))
			return true;
	}
	return !*words;
}

static struct error *nothing_found(const struct machine *machine, struct catalog *catalog,
				   char *const *words)
{
	if (catalog->tracefs_failure && (kind_named(words[0]) || strchr(words[0], ':')))
		return TAKE(catalog->tracefs_failure);
	g_autofree char *all = g_strjoinv(" ", (char **)words);
	g_autofree char *near = kind_named(words[0]) ? NULL : catalog_suggest(machine, words[0]);
	struct error *error = error_new("no event of this machine matches '%s'", all);
	if (near && !g_str_equal(near, words[0]))
		return error_advise(error, "did you mean '%s'?", near);
	return error_advise(error, "'cleanperf doctor' shows what this machine lacks");
}

static struct error *list_usdt(const struct machine *machine, const char *written,
			       struct catalog **ret)
{
	AUTO(catalog_destroyp) struct catalog *catalog = catalog_create(machine, NULL, 0);
	g_autofree char *binary = g_strndup(written, strcspn(written, ":"));
	struct error *error = catalog_add_usdt(catalog, binary);
	if (!error)
		*ret = TAKE(catalog);
	return error;
}

struct error *catalog_search(const struct machine *machine, struct host *host, char *const *words,
			     struct catalog **ret)
{
	if (*words && (g_str_equal(*words, "usdt") || g_str_equal(*words, "sdt")))
		return words[1] ? list_usdt(machine, words[1], ret) :
				  error_advise(
					  error_misuse("USDT probes belong to a binary"),
					  "name it, as in 'cleanperf list usdt:/usr/bin/python3'");
	if (*words && g_str_has_prefix(*words, "usdt:"))
		return list_usdt(machine, *words + strlen("usdt:"), ret);
	if (*words && strchr(*words, '/') && g_file_test(*words, G_FILE_TEST_IS_REGULAR))
		return list_usdt(machine, *words, ret);
	unsigned int kinds = *words ? 0 : ALL_EVENT_KINDS;
	for (char *const *word = words; *word; word++) {
		kinds |= kind_named(*word) ? kind_named(*word) : ALL_EVENT_KINDS;
	}
	AUTO(catalog_destroyp) struct catalog *catalog = catalog_create(machine, host, kinds);
	size_t kept = 0;
	vec_for_each(entry, &catalog->entries) {
		if (is_wanted(entry, words))
			catalog->entries.items[kept++] = *entry;
		else
			catalog_entry_clear(entry);
	}
	catalog->entries.count = kept;
	// A kind without events, such as hw in a virtual machine, is an answer and no error.
	if (!kept && *words && (kinds == ALL_EVENT_KINDS || catalog->tracefs_failure))
		return nothing_found(machine, catalog, words);
	*ret = TAKE(catalog);
	return NULL;
}
