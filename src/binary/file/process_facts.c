#include "binary/file/access.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"

// Of /proc/PID/stat, counted from the one after the name.
enum {
	START_TIME_FIELD = 19
};

// The numbers on one line of /proc/PID/status.
static size_t read_numbers(const char *status, const char *label, unsigned int base,
			   uint64_t *numbers, size_t capacity)
{
	const char *at = strstr(status, label);
	size_t count = 0;

	for (at = at ? at + strlen(label) : ""; count < capacity; count++) {
		char *end = NULL;

		at += strspn(at, " \t");
		if (!g_ascii_isxdigit(*at))
			break;
		numbers[count] = g_ascii_strtoull(at, &end, base);
		at = end;
	}
	return count;
}

// The real id, unless that is root's: a set-user-id program's rights are not its caller's.
static bool read_id(const char *status, const char *label, uint32_t *ret)
{
	enum {
		REAL,
		EFFECTIVE,
		SAVED,
		FILE_SYSTEM,
		COUNT
	};
	uint64_t ids[COUNT];

	if (read_numbers(status, label, 10, ids, COUNT) != COUNT)
		return false;
	*ret = (uint32_t)(ids[REAL] ? ids[REAL] : ids[FILE_SYSTEM]);
	return true;
}

static bool read_rights(const char *status, struct rights *ret)
{
	uint64_t groups[ACCESS_MAX_GROUPS];

	*ret = (struct rights){ .limited = true };
	if (!read_id(status, "\nUid:", &ret->uid) || !read_id(status, "\nGid:", &ret->gid))
		return false;
	ret->group_count = read_numbers(status, "\nGroups:", 10, groups, ACCESS_MAX_GROUPS);
	for (size_t i = 0; i < ret->group_count; i++)
		ret->groups[i] = (gid_t)groups[i];
	// Anybody can have every capability in a user namespace, where they mean nothing to us.
	if (ret->uid == 0)
		read_numbers(status, "\nCapEff:", 16, &ret->capabilities, 1);
	return true;
}

static char *read_process_file(uint32_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static uint64_t read_start_time(uint32_t pid)
{
	g_autofree char *text = read_process_file(pid, "stat");
	const char *name_end = text ? strrchr(text, ')') : NULL;

	if (!name_end)
		return 0;

	g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", -1);
	if (g_strv_length(fields) <= START_TIME_FIELD)
		return 0;
	return g_ascii_strtoull(fields[START_TIME_FIELD], NULL, 10) *
	       (UINT64_C(1000000000) / (uint64_t)sysconf(_SC_CLK_TCK));
}

static uint64_t read_monotonic_offset(uint32_t pid)
{
	g_autofree char *text = read_process_file(pid, "timens_offsets");
	char *rest = text ? strstr(text, "monotonic") : NULL;

	if (!rest)
		return 0;
	uint64_t seconds = (uint64_t)g_ascii_strtoll(rest + strlen("monotonic"), &rest, 10);

	return seconds * NSEC_PER_SEC + g_ascii_strtoull(rest, NULL, 10);
}

bool process_facts_read(uint32_t pid, struct process_facts *ret)
{
	enum {
		MAX_NAMESPACE_DEPTH = 33
	};
	g_autofree char *status = read_process_file(pid, "status");
	uint64_t pids[MAX_NAMESPACE_DEPTH];

	if (!status || !read_rights(status, &ret->rights))
		return false;

	size_t depth = read_numbers(status, "\nNSpid:", 10, pids, G_N_ELEMENTS(pids));
	ret->inner_pid = depth ? (uint32_t)pids[depth - 1] : pid;
	ret->started = read_start_time(pid);
	ret->monotonic_offset = read_monotonic_offset(pid);
	return true;
}
