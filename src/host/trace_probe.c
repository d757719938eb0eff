#include "host/trace_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"

#define SYSTEM_PREFIX "cleanperf_"

enum {
	LONGEST_NAME = 48,
	// The kernel lets go of a dead recorder's events within moments.
	REMOVAL_TRIES = 3000,
	REMOVAL_PAUSE_NS = 20 * 1000 * 1000,
};

struct trace_probe {
	char *tracepoint, *removal;
	int definitions;
	int lifeline; // The cleaner acts when this closes.
};

static int submit(int definitions, const char *line)
{
	return write(definitions, line, strlen(line)) < 0 ? errno : 0;
}

static void close_from(int first)
{
	struct rlimit limit = { 0 };

	if (!syscall(SYS_close_range, first, ~0U, 0))
		return;
	getrlimit(RLIMIT_NOFILE, &limit); // Before Linux 5.9.
	for (rlim_t fd = (rlim_t)first; fd < limit.rlim_cur; fd++)
		close((int)fd);
}

// After a fork among threads, so only system calls. No signal meant for the recorder reaches it.
static _Noreturn void clean_up_after(int lifeline, const struct trace_probe *probe)
{
	sigset_t all;
	char nothing;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "probe-cleaner");
	if (fork())
		_exit(0);
	dup2(lifeline, STDIN_FILENO);
	dup2(probe->definitions, STDOUT_FILENO);
	close_from(STDERR_FILENO);
	while (read(STDIN_FILENO, &nothing, 1) > 0)
		;
	for (int i = 0; i < REMOVAL_TRIES && submit(STDOUT_FILENO, probe->removal) == EBUSY; i++)
		nanosleep(&(struct timespec){ 0, REMOVAL_PAUSE_NS }, NULL);
	_exit(0);
}

static struct error *start_cleaner(struct trace_probe *probe)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return error_os(errno, "make a pipe");
	pid_t child = fork();

	if (!child)
		clean_up_after(ends[0], probe);
	struct error *err = child < 0 ? error_os(errno, "start the probe's cleaner") : NULL;

	close(ends[0]);
	probe->lifeline = ends[1];
	if (!err)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return err;
}

// Those whose cleaner was killed too, as a whole container is. The kernel keeps any that is in use.
static void remove_orphans(const char *path, int definitions)
{
	g_autofree char *text = NULL;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return;
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line; line++) {
		const char *name = strchr(*line, ':');

		if (!name || !g_str_has_prefix(++name, SYSTEM_PREFIX))
			continue;
		pid_t owner = (pid_t)g_ascii_strtoll(name + strlen(SYSTEM_PREFIX), NULL, 10);
		g_autofree char *removal =
			g_strdup_printf("-:%.*s\n", (int)strcspn(name, " "), name);

		if (owner > 0 && kill(owner, 0) && errno == ESRCH)
			submit(definitions, removal);
	}
}

static struct error *refuse_to_open(int errnum, bool in_kernel)
{
	const char *kind = in_kernel ? "kprobe" : "uprobe";

	if (errnum == ENOENT)
		return error_advise(
			error_new("this kernel has no %ss", kind),
			"use a tracepoint, or a kernel built with CONFIG_%cPROBE_EVENTS",
			g_ascii_toupper(*kind));
	return error_advise(error_os(errnum, "open %s_events in tracefs", kind),
			    "probes need root, and a kernel that is not locked down");
}

struct error *trace_probe_define(const struct tracefs *tracefs,
				 const struct trace_probe_request *request,
				 struct trace_probe **ret)
{
	g_autofree char *path =
		g_build_filename(tracefs_root(tracefs),
				 request->in_kernel ? "kprobe_events" : "uprobe_events", NULL);
	// O_TRUNC would remove everybody's probes.
	int definitions = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (definitions < 0)
		return refuse_to_open(errno, request->in_kernel);
	g_autofree char *system =
		g_strdup_printf(SYSTEM_PREFIX "%d_%08x", getpid(), g_random_int());
	g_autofree char *name = g_strcanon(g_strdup_printf("at_%.*s", LONGEST_NAME, request->name),
					   G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
	struct trace_probe *probe = g_new(struct trace_probe, 1);

	*probe =
		(struct trace_probe){ g_strconcat(system, ":", name, NULL),
				      g_strdup_printf("-:%s/%s\n", system, name), definitions, -1 };
	remove_orphans(path, definitions);
	struct error *err = start_cleaner(probe);

	for (const char *const *site = request->sites; *site && !err; site++) {
		g_autofree char *line = g_strdup_printf(
			"%c:%s/%s %s\n", request->at_return ? 'r' : 'p', system, name, *site);
		int errnum = submit(definitions, line);

		if (errnum)
			err = error_advise(
				error_os(errnum, "put a probe there"),
				"the kernel gives its reason in /sys/kernel/tracing/error_log");
	}
	if (err)
		trace_probe_remove(probe);
	else
		*ret = probe;
	return err;
}

void trace_probe_remove(struct trace_probe *probe)
{
	if (!probe)
		return;
	submit(probe->definitions, probe->removal);
	close(probe->definitions);
	closep(&probe->lifeline);
	g_free(probe->tracepoint);
	g_free(probe->removal);
	g_free(probe);
}

const char *trace_probe_tracepoint(const struct trace_probe *probe)
{
	return probe->tracepoint;
}
