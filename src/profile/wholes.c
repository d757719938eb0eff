// Which recorded events are shown as one. A hybrid CPU has a PMU for each type of core, and records
// `cycles:u` as `cpu_atom/cycles/u` and `cpu_core/cycles/u`. Wall time is a clock and the waits.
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

const struct recorded_event *recording_wall_clock(const struct recording *recording)
{
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct perf_event_attr *attr = &recording->events[i].attr;

		if (event_counts_time(attr) && !event_samples_waits(attr))
			return &recording->events[i];
	}
	return NULL;
}

bool recording_has_waits(const struct recording *recording)
{
	for (size_t i = 0; i < recording->event_count; i++) {
		if (event_samples_waits(&recording->events[i].attr))
			return true;
	}
	return false;
}

bool profile_event_has_waits(const struct profile *profile, size_t event)
{
	for (size_t i = 0; i < profile->event_count; i++) {
		if (profile->events[i].whole == event &&
		    event_samples_waits(profile->events[i].attr))
			return true;
	}
	return false;
}

static void join_waits(struct profile *profile, uint16_t clock)
{
	g_free(profile->events[clock].name);
	profile->events[clock].name = g_strdup("wall-time");
	for (size_t i = 0; i < profile->event_count; i++) {
		if (event_samples_waits(profile->events[i].attr))
			profile->events[i].whole = clock;
	}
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
	const struct recorded_event *clock = recording_wall_clock(profile->recording);

	if (profile->options.wall && clock)
		join_waits(profile, (uint16_t)(clock - profile->recording->events));
}
