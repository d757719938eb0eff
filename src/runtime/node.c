// Node names its code only if it is told to when it starts. It then leaves two files behind: its
// map, and an empty log in its working folder. Those that we caused are removed once they are read.
#include <fcntl.h>

#include "base/io.h"
#include "base/lock_guard.h"
#include "binary/binary.h"
#include "runtime/runtime.h"

#define FLAGS "--perf-basic-prof --interpreted-frames-native-stack"
// Only what inherits it from the command is ours to clean up after.
#define OWNER "CLEANPERF_NAMES_FOR"

struct node {
	char *owner; // The entry in the command's environment, or NULL.
	pthread_mutex_t lock;
	GHashTable *folders; // By pid.
};

static void *create(struct runtimes *owner)
{
	struct node *node = g_new(struct node, 1);

	*node = (struct node){ NULL, PTHREAD_MUTEX_INITIALIZER,
			       g_hash_table_new_full(NULL, NULL, NULL, g_free) };
	return node;
}

static gboolean clean_up(void *pid, void *folder, void *unused)
{
	g_autofree char *map = g_strdup_printf("/tmp/perf-%d.map", GPOINTER_TO_INT(pid));
	g_autofree char *log = g_strdup_printf("isolate-*-%d-v8.log", GPOINTER_TO_INT(pid));
	g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);

	unlink(map);
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_pattern_match_simple(log, name) ?
						g_build_filename(folder, name, NULL) :
						NULL;

		if (path)
			unlink(path);
	}
	return true;
}

static void destroy(void *state)
{
	struct node *node = state;

	g_hash_table_foreach_remove(node->folders, clean_up, NULL);
	g_hash_table_unref(node->folders);
	g_free(node->owner);
	g_free(node);
}

static bool is_node(const char *name)
{
	return g_str_equal(name, "node") || g_str_equal(name, "nodejs");
}

static bool asks_for_a_log(const char *words)
{
	return g_regex_match_simple("(^|\\s)--(perf[-_]|prof|log)", words, G_REGEX_RAW, 0);
}

static void prepare(void *state, const char *program, char *const *command, char ***environment)
{
	struct node *node = state;
	const char *given = g_environ_getenv(*environment, "NODE_OPTIONS") ?: "";
	g_autofree char *words = g_strjoinv(" ", (char **)command),
			*options = g_strconcat(given, " " FLAGS, NULL);
	g_autofree char *id = g_strdup_printf("%d", getpid());

	if (!is_node(program) || asks_for_a_log(given) || asks_for_a_log(words))
		return;
	node->owner = g_strconcat(OWNER "=", id, NULL);
	*environment = g_environ_setenv(*environment, OWNER, id, true);
	*environment = g_environ_setenv(*environment, "NODE_OPTIONS", g_strchug(options), true);
}

static bool is_ours(const struct node *node, int32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid), *all = NULL;
	size_t size = 0;

	return g_file_get_contents(path, &all, &size, NULL) &&
	       memmem(all, size, node->owner, strlen(node->owner) + 1);
}

// Its environment can be read only once its exec is done, which the first library shows.
static void mapped(void *state, int32_t pid, const struct mapping *mapping)
{
	struct node *node = state;

	if (!node->owner || !g_str_has_prefix(binary_short_name(mapping->binary), "lib"))
		return;
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid),
			*folder = g_strdup_printf("/proc/%d/cwd", pid);
	g_autofree char *path = g_file_read_link(link, NULL),
			*name = g_path_get_basename(path ?: "");
	LOCK_GUARD(&node->lock);

	if (is_node(name) && !g_hash_table_contains(node->folders, GINT_TO_POINTER(pid)) &&
	    is_ours(node, pid))
		g_hash_table_insert(node->folders, GINT_TO_POINTER(pid),
				    g_file_read_link(folder, NULL) ?: g_strdup("."));
}

static void exited(void *state, int32_t pid)
{
	struct node *node = state;
	LOCK_GUARD(&node->lock);
	void *folder = g_hash_table_lookup(node->folders, GINT_TO_POINTER(pid));

	if (folder && clean_up(GINT_TO_POINTER(pid), folder, NULL))
		g_hash_table_remove(node->folders, GINT_TO_POINTER(pid));
}

const struct runtime node_runtime = { create, destroy, .prepare = prepare, .mapped = mapped,
				      .exited = exited };
