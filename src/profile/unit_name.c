#include "profile/unit_name.h"

#include <glib.h>
#include <string.h>

enum {
	ID_SIZE = 64,
	SHORT_ID_SIZE = 12, // As `docker ps` shows it.
};

// "docker-ID.scope" under systemd, and a folder "ID" otherwise.
static char *container_in(const char *folder, const char *parent)
{
	const char *dash = strrchr(folder, '-'), *id = dash ? dash + 1 : folder;

	if (strspn(id, "0123456789abcdef") != ID_SIZE)
		return NULL;
	if (dash)
		return g_strdup_printf("%.*s:%.*s", (int)(dash - folder), folder, SHORT_ID_SIZE,
				       id);
	return g_strdup_printf("%s:%.*s", g_str_equal(parent, "docker") ? parent : "container",
			       SHORT_ID_SIZE, id);
}

char *unit_name_of(const char *cgroup_path)
{
	g_auto(GStrv) folders = g_strsplit(cgroup_path, "/", -1);
	const char *unit = cgroup_path;

	// The outermost container counts: it may run units of its own.
	for (char **folder = folders; *folder; folder++) {
		char *container = container_in(*folder, folder == folders ? "" : folder[-1]);

		if (container)
			return container;
		if (g_str_has_suffix(*folder, ".service") || g_str_has_suffix(*folder, ".scope"))
			unit = *folder;
	}
	return g_strdup(unit);
}
