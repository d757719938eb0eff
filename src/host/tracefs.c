#include "host/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/sysfs.h"

struct tracefs {
	char *root;
	int private_mount; // Or -1.
};

// Returns a mount that is attached nowhere and ends with its descriptor, or -1.
static int mount_privately(void)
{
	int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0)
		return -1;
	int mount = -1;
	if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	close(context);
	return mount;
}

static struct tracefs *tracefs_new(char *root, int private_mount)
{
	struct tracefs *tracefs = g_new(struct tracefs, 1);
	*tracefs = (struct tracefs){ .root = root, .private_mount = private_mount };
	return tracefs;
}

struct error *tracefs_open(const struct machine *machine, struct tracefs **ret)
{
	static const char *const places[] = { "kernel/tracing", "kernel/debug/tracing" };
	bool denied = false;
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		g_autofree char *root = g_build_filename(machine->sysfs, places[i], NULL);
		g_autofree char *events = g_build_filename(root, "events", NULL);
		if (faccessat(AT_FDCWD, events, R_OK | X_OK, AT_EACCESS) == 0) {
			*ret = tracefs_new(g_steal_pointer(&root), -1);
			return NULL;
		}
		denied |= i == 0 && errno == EACCES;
	}
	int mount = mount_privately();
	if (mount >= 0) {
		*ret = tracefs_new(g_strdup_printf("/proc/self/fd/%d", mount), mount);
		return NULL;
	}
	if (denied)
		return error_advise(error_new("this user may not read the tracepoints in tracefs"),
				    "run as root, or give a group of yours access: sudo mount -o "
				    "remount,gid=GROUP,mode=750 /sys/kernel/tracing");
	return error_advise(error_new("tracefs, which lists the tracepoints, is not mounted"),
			    "run as root, or mount it: sudo mount -t tracefs -o gid=GROUP,mode=750 "
			    "nodev /sys/kernel/tracing");
}

void tracefs_close(struct tracefs *tracefs)
{
	if (!tracefs)
		return;
	if (tracefs->private_mount >= 0)
		close(tracefs->private_mount);
	g_free(tracefs->root);
	g_free(tracefs);
}

const char *tracefs_root(const struct tracefs *tracefs)
{
	return tracefs->root;
}

static void match_system(const struct tracefs *tracefs, const char *system, const char *pattern,
			 GStrvBuilder *matches)
{
	g_auto(GStrv) names = sysfs_list("%s/events/%s", tracefs->root, system);
	for (char **name = names; *name; name++) {
		if (fnmatch(pattern, *name, 0) != 0)
			continue;
		g_autofree char *tracepoint = g_strconcat(system, ":", *name, NULL);
		if (tracefs_id(tracefs, tracepoint) >= 0)
			g_strv_builder_add(matches, tracepoint);
	}
}

char **tracefs_match(const struct tracefs *tracefs, const char *system, const char *name)
{
	g_autoptr(GStrvBuilder) matches = g_strv_builder_new();
	g_auto(GStrv) systems = sysfs_list("%s/events", tracefs->root);
	for (char **candidate = systems; *candidate; candidate++) {
		// The tracer's own records look like tracepoints but cannot be opened as such.
		bool is_internal =
			g_str_equal(*candidate, "ftrace") && !g_str_equal(system, "ftrace");
		if (!is_internal && fnmatch(system, *candidate, 0) == 0)
			match_system(tracefs, *candidate, name, matches);
	}
	return g_strv_builder_end(matches);
}

int64_t tracefs_id(const struct tracefs *tracefs, const char *tracepoint)
{
	g_autofree char *folder = g_strdelimit(g_strdup(tracepoint), ":", '/');
	return sysfs_read_number(-1, "%s/events/%s/id", tracefs->root, folder);
}
