#include "host/process/target.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/process/proc.h"

static void add_process(thread_list *threads, pid_t pid)
{
	AUTO(vec_clear) pid_list tids = proc_threads(pid);

	for (size_t i = 0; i < tids.count; i++) {
		struct target_thread thread = { pid, tids.items[i] };
		vec_push(threads, thread);
	}
}

static struct error *add_listed(thread_list *threads, const char *list, bool whole_processes)
{
	const char *kind = whole_processes ? "process" : "thread";
	g_auto(GStrv) words = g_strsplit_set(list, ", \t\n", -1);
	size_t before = threads->count;

	for (char **word = words; *word; word++) {
		struct proc_task task;
		guint64 id;

		if (!**word)
			continue;
		if (!g_ascii_string_to_unsigned(*word, 10, 1, INT_MAX, &id, NULL))
			return error_advise(
				error_new("'%s' is not a %s id", *word, kind),
				"give numbers, as in 1234,1240; `pgrep -d, NAME` prints them");
		if (!proc_task((pid_t)id, &task))
			return error_advise(error_new("there is no %s %s", kind, *word),
					    "it may have ended; `ps -eT` lists what runs");
		if (whole_processes)
			add_process(threads, task.pid);
		else
			vec_push(threads, (struct target_thread){ task.pid, (pid_t)id });
	}
	if (threads->count == before)
		return error_new("'%s' names no running %s", list, kind);
	return NULL;
}

static struct error *add_user(thread_list *threads, const char *name)
{
	struct passwd entry, *found = NULL;
	char buffer[4096];
	guint64 user;

	getpwnam_r(name, &entry, buffer, sizeof(buffer), &found);
	if (found)
		user = found->pw_uid;
	else if (!g_ascii_string_to_unsigned(name, 10, 0, UINT32_MAX, &user, NULL))
		return error_new("there is no user '%s'", name);

	AUTO(vec_clear) pid_list pids = proc_processes();
	for (size_t i = 0; i < pids.count; i++) {
		pid_t pid = pids.items[i];
		struct proc_task task;

		if (pid != getpid() && proc_task(pid, &task) && task.user == user)
			add_process(threads, pid);
	}
	return threads->count ? NULL : error_new("user %s runs no process", name);
}

static void free_pid_list(void *list)
{
	vec_clear(list);
	g_free(list);
}

// Our own process is among them where the target is our shell, and is passed over with its own.
static void find_descendants(const thread_list *threads, struct target *target)
{
	g_autoptr(GHashTable) children = g_hash_table_new_full(NULL, NULL, NULL, free_pid_list);
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
	AUTO(vec_clear) pid_list pids = proc_processes();
	VEC(pid_t) parents = { 0 };
	struct proc_task task;

	for (size_t i = 0; i < threads->count; i++) {
		pid_t pid = threads->items[i].pid;

		if (g_hash_table_add(named, GINT_TO_POINTER(pid)))
			vec_push(&parents, pid);
	}
	for (size_t i = 0; i < pids.count; i++) {
		pid_t pid = pids.items[i];

		if (pid == getpid() || g_hash_table_contains(named, GINT_TO_POINTER(pid)) ||
		    !proc_task(pid, &task))
			continue;
		void *parent = GINT_TO_POINTER(task.parent);

		if (!g_hash_table_contains(children, parent))
			g_hash_table_insert(children, parent, g_new0(pid_list, 1));
		pid_list *siblings = g_hash_table_lookup(children, parent);

		vec_push(siblings, pid);
	}
	for (size_t i = 0; i < parents.count; i++) {
		const pid_list *own =
			g_hash_table_lookup(children, GINT_TO_POINTER(parents.items[i]));

		for (size_t j = 0; own && j < own->count; j++) {
			vec_push(&parents, own->items[j]);
			vec_push(&target->left_out, own->items[j]);
		}
	}
	vec_free(&parents);
}

static int compare_threads(const void *left, const void *right)
{
	const struct target_thread *a = left, *b = right;

	return a->pid != b->pid ? a->pid - b->pid : a->tid - b->tid;
}

// A thread named twice would be measured twice.
static void sort_distinct(thread_list *threads)
{
	struct target_thread *items = threads->items;
	size_t kept = 0;

	vec_sort_stable(threads, compare_threads);
	for (size_t i = 0; i < threads->count; i++)
		if (!kept || items[i].tid != items[kept - 1].tid)
			items[kept++] = items[i];
	threads->count = kept;
}

static struct error *resolve_threads(const struct target_request *request, struct target *target)
{
	AUTO(vec_clear) thread_list threads = { 0 };
	struct error *err = NULL;

	if (!!request->pids + !!request->tids + !!request->user > 1)
		return error_advise(error_new("-p, -t and -u exclude each other"),
				    "give one of them");
	if (request->descendants && !request->pids)
		return error_advise(error_misuse("--descendants needs -p"),
				    "name the parent with -p; a command's children are always in");
	if (request->user)
		err = add_user(&threads, request->user);
	else if (request->pids || request->tids)
		err = add_listed(&threads, request->pids ?: request->tids, request->pids);
	if (!err && request->pids)
		find_descendants(&threads, target);
	while (request->descendants && target->left_out.count)
		add_process(&threads, target->left_out.items[--target->left_out.count]);
	sort_distinct(&threads);
	target->threads = TAKE(threads.items);
	target->thread_count = threads.count;
	target->whole_processes = !request->tids;
	return err;
}

// A version 1 hierarchy that has the perf_event controller takes it away from version 2.
static char *cgroup_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char buffer[4096], *path = NULL;
	struct mntent entry;

	if (!mounts)
		return NULL;
	while (getmntent_r(mounts, &entry, buffer, sizeof(buffer))) {
		if ((!strcmp(entry.mnt_type, "cgroup") && hasmntopt(&entry, "perf_event")) ||
		    (!strcmp(entry.mnt_type, "cgroup2") && !path)) {
			g_free(path);
			path = g_strdup(entry.mnt_dir);
		}
	}
	endmntent(mounts);
	return path;
}

static struct error *resolve_cgroups(const char *list, struct target *target)
{
	g_autofree char *mount = cgroup_mount();
	g_auto(GStrv) names = g_strsplit(list, ",", -1);

	if (!mount)
		return error_advise(error_new("-G needs a cgroup file system, and none is mounted"),
				    "mount -t cgroup2 none /sys/fs/cgroup");
	target->cgroups = g_new0(struct target_cgroup, g_strv_length(names));
	for (char **name = names; *name; name++) {
		g_autofree char *path = g_str_has_prefix(*name, mount) ?
						g_strdup(*name) :
						g_build_filename(mount, *name, NULL);
		int fd = **name ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

		if (**name && fd < 0)
			return error_advise(
				error_os(errno, "open cgroup %s", path),
				"name a directory below %s; /proc/PID/cgroup shows a process's own",
				mount);
		target->cgroups[target->cgroup_count++] =
			(struct target_cgroup){ g_strdup(*name), fd };
	}
	return NULL;
}

static void visit_below(const char *mount, const char *name,
			void (*visit)(const char *, uint64_t, void *), void *context)
{
	g_autofree char *path = g_build_filename(mount, name, NULL);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	struct stat status;

	if (!folder || stat(path, &status))
		return;
	visit(name, status.st_ino, context);
	for (const char *entry; (entry = g_dir_read_name(folder));) {
		g_autofree char *child = g_build_filename(name, entry, NULL);

		visit_below(mount, child, visit, context);
	}
}

void target_visit_cgroups(void (*visit)(const char *path, uint64_t id, void *context),
			  void *context)
{
	g_autofree char *mount = cgroup_mount();

	if (mount)
		visit_below(mount, "/", visit, context);
}

struct cgroup_search {
	const GRegex *pattern;
	GPtrArray *names;
};

static void add_if_matching(const char *path, uint64_t id, void *context)
{
	const struct cgroup_search *search = context;
	const char *name = path[1] ? path + 1 : path;

	if (g_regex_match(search->pattern, name, 0, NULL))
		g_ptr_array_add(search->names, g_strdup(name));
}

struct error *target_expand_cgroups(const char *list, char **ret)
{
	g_autofree char *mount = cgroup_mount();
	g_auto(GStrv) words = g_strsplit(list, ",", -1);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (char **word = words; *word; word++) {
		g_autoptr(GRegex) pattern = NULL;
		GError *failure = NULL;
		guint earlier = names->len;

		if (!mount || !strpbrk(*word, "^$*+?|()[]{}")) {
			g_ptr_array_add(names, g_strdup(*word));
			continue;
		}
		if (!(pattern = g_regex_new(*word, G_REGEX_RAW, 0, &failure)))
			return error_from_glib(failure);
		visit_below(mount, "/", add_if_matching, &(struct cgroup_search){ pattern, names });
		if (names->len == earlier)
			return error_advise(error_new("no cgroup matches '%s'", *word),
					    "the names are those of the directories below %s",
					    mount);
	}
	g_ptr_array_add(names, NULL);
	*ret = names->len > 1 ? g_strjoinv(",", (char **)names->pdata) : NULL;
	return NULL;
}

struct error *target_resolve(const struct target_request *request, struct target *ret)
{
	*ret = (struct target){ 0 };

	struct error *err = resolve_threads(request, ret);
	if (!err && request->cgroups)
		err = resolve_cgroups(request->cgroups, ret);
	if (err)
		target_deinit(ret);
	return err;
}

void target_deinit(struct target *target)
{
	for (size_t i = 0; i < target->cgroup_count; i++) {
		g_free(target->cgroups[i].name);
		if (target->cgroups[i].fd >= 0)
			close(target->cgroups[i].fd);
	}
	g_free(target->cgroups);
	g_free(target->threads);
	vec_free(&target->left_out);
	*target = (struct target){ 0 };
}

static bool thread_alive(pid_t pid, pid_t tid)
{
	struct proc_task task;

	return proc_task(tid, &task) && task.pid == pid && !task.zombie;
}

// A process outlives its first thread, which then stays as a zombie.
static bool process_alive(pid_t pid)
{
	if (thread_alive(pid, pid))
		return true;

	AUTO(vec_clear) pid_list tids = proc_threads(pid);
	return tids.count > 1;
}

bool target_alive(const struct target *target)
{
	for (size_t i = 0; i < target->thread_count; i++) {
		const struct target_thread *thread = &target->threads[i];

		if (target->whole_processes ? process_alive(thread->pid) :
					      thread_alive(thread->pid, thread->tid))
			return true;
	}
	return false;
}
