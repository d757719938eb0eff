// Which recorded events are shown as one. A hybrid CPU has a PMU for each type of core, and records
// `cycles:u` as `cpu_atom/cycles/u` and `cpu_core/cycles/u`.
#include "profile/builder.h"

// The event as it was written, or NULL if the name is not that of a part.
static char *written_name(const char *name, char **ret_pmu)
{
	g_auto(GStrv) pieces = g_strsplit(name, "/", 3);

	if (g_strv_length(pieces) != 3 ||
	    !(g_str_has_prefix(name, "cpu_") || g_str_has_prefix(name, "armv") ||
	      g_str_has_prefix(name, "apple_")))
		return NULL;
	*ret_pmu = g_strdup(pieces[0]);
	// The same encoding is another event on another type of core.
	if (pieces[1][strcspn(pieces[1], "=,")] == '=')
		return NULL;
	const char *letters = pieces[2] + (*pieces[2] == ':');

	return g_strconcat(pieces[1], *letters ? ":" : "", letters, NULL);
}

void join_parts(struct profile *profile)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) wholes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < profile->event_count; i++) {
		struct profile_event *event = &profile->events[i];
		g_autofree char *written = written_name(event->name, &event->core_type);

		event->whole = (uint16_t)i;
		if (!written || profile->options.splits_core_types)
			continue;
		// An event that was written twice is two wholes.
		unsigned int occurrence = GPOINTER_TO_UINT(g_hash_table_lookup(seen, event->name));
		g_autofree char *key = g_strdup_printf("%u %s", occurrence, written);
		struct profile_event *first = g_hash_table_lookup(wholes, key);

		g_hash_table_replace(seen, g_strdup(event->name), GUINT_TO_POINTER(occurrence + 1));
		if (!first) {
			g_hash_table_insert(wholes, TAKE(key), event);
			continue;
		}
		event->whole = first->whole;
		g_free(first->name);
		first->name = TAKE(written);
	}
}
