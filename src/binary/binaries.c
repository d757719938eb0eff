#include <errno.h>
#include <inttypes.h>
#include <libelf.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/io.h"
#include "binary/elf/debuginfod.h"
#include "binary/file/file_cache.h"
#include "binary/pool.h"

static struct error *check_options(const struct binaries_options *options)
{
	if (options->symfs && !g_file_test(options->symfs, G_FILE_TEST_IS_DIR))
		return error_advise(
			error_new("--symfs %s is not a directory", options->symfs),
			"name the directory that holds a copy of the recorded machine's files");
	if (!options->vmlinux)
		return NULL;

	int failure = 0;
	struct elf_file *file = debug_paths_open(&(struct access){ 0 }, options->vmlinux, &failure);

	elf_file_destroy(file);
	if (!failure)
		return NULL;
	return error_advise(
		error_new("--vmlinux %s: %s", options->vmlinux, access_failure(failure)),
		"name the uncompressed kernel image of the recording");
}

static void copy_options(struct binaries *pool, const struct binaries_options *options)
{
	struct binaries_options *own = &pool->options;
	const char **strings[] = { &own->symfs,		 &own->kallsyms,  &own->vmlinux,
				   &own->build_id_cache, &own->host_name, &own->kernel_release };
	g_autofree char *home_cache = g_build_filename(g_get_home_dir(), ".debug", NULL);

	*own = *options;
	if (!own->build_id_cache)
		own->build_id_cache = g_getenv("PERF_BUILDID_DIR") ?: home_cache;
	pool->option_strings = g_string_chunk_new(256);
	for (size_t i = 0; i < ARRAY_LEN(strings); i++)
		if (*strings[i])
			*strings[i] = g_string_chunk_insert(pool->option_strings, *strings[i]);
}

void binary_destroy(struct binary *binary)
{

	object_destroy(binary->object);
	jit_destroy(binary->jit);
	vec_free(&binary->versions);
	set_free(&binary->functions);
	g_ptr_array_unref(binary->frame_arrays);
	g_hash_table_unref(binary->shown_names);
	g_string_chunk_free(binary->strings);
	g_free(binary);
}

struct error *binaries_create(const struct binaries_options *options, struct binaries **ret)
{
	elf_version(EV_CURRENT);

	struct error *err = check_options(options);
	if (err)
		return err;

	struct binaries *pool = g_new0(struct binaries, 1);
	struct utsname machine = { 0 };

	copy_options(pool, options);
	uname(&machine);
	pool->same_host = options->live || !g_strcmp0(options->host_name, machine.nodename);
	pool->same_kernel = options->live || (pool->same_host &&
					      !g_strcmp0(options->kernel_release, machine.release));
	pool->places = (struct debug_paths){
		.symfs = pool->options.symfs ?: "",
		.cache = pool->options.build_id_cache,
		.file_cache = options->live ? file_cache_create() : NULL,
		.servers = debuginfod_create(),
	};
	pthread_mutex_init(&pool->lock, NULL);
	pthread_rwlock_init(&pool->holding, NULL);
	pool->swept_at = clock_ns(CLOCK_MONOTONIC);
	pool->all = g_ptr_array_new();
	pool->by_key = g_hash_table_new(g_str_hash, g_str_equal);
	pool->expected_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	pool->polled = g_hash_table_new(NULL, NULL);
	err = kernel_create(&pool->options, pool->same_kernel, &pool->kernel);
	if (err)
		binaries_destroy(pool);
	else
		*ret = pool;
	return err;
}

void binaries_destroy(struct binaries *pool)
{
	if (!pool)
		return;
	kernel_destroy(pool->kernel);
	g_hash_table_unref(pool->polled);
	g_hash_table_unref(pool->expected_ids);
	g_hash_table_unref(pool->by_key);
	for (guint i = 0; i < pool->all->len; i++)
		binary_destroy(pool->all->pdata[i]);
	g_ptr_array_unref(pool->all);
	stored_names_destroy(pool->stored);
	debuginfod_destroy(pool->places.servers);
	file_cache_destroy(pool->places.file_cache);
	g_string_chunk_free(pool->option_strings);
	g_free(pool);
}

void binaries_expect_build_id(struct binaries *pool, const char *path, const struct binary_id *id)
{
	LOCK_GUARD(&pool->lock);
	struct binary_id *known = g_hash_table_lookup(pool->expected_ids, path);

	if (!known)
		g_hash_table_insert(pool->expected_ids, g_strdup(path), g_memdup2(id, sizeof(*id)));
	else if (!binary_id_matches(known, id))
		known->size = 0; // Two files had this path, and the table does not tell them apart.
}

struct binary_id binary_recorded_id(const struct binary *binary)
{
	if (binary->identity.build_id.size)
		return binary->identity.build_id;
	if (binary->stored)
		return binary->stored->build_id;

	LOCK_GUARD(&binary->pool->lock);
	const struct binary_id *id = g_hash_table_lookup(binary->pool->expected_ids, binary->path);

	return id ? *id : (struct binary_id){ 0 };
}

static void find_stored_names(struct binary *binary)
{
	binary->stored = stored_names_find(binary->pool->stored, binary->key);
	if (binary->stored && binary->jit)
		jit_note_was_read(binary->jit);
}

struct error *binaries_use_stored_names(struct binaries *pool, const void *bytes, size_t size)
{
	g_assert(!pool->stored);
	struct error *err = stored_names_decode(bytes, size, &pool->stored);

	for (guint i = 0; i < pool->all->len; i++)
		find_stored_names(pool->all->pdata[i]);
	return err;
}

// Whether its file had been accepted, and is not the one.
static bool judge_again(struct binary *binary)
{
	struct binary_id id = binary_recorded_id(binary);
	bool was_wrong = binary->object && id.size &&
			 !binary_id_matches(&id, &object_file(binary->object)->build_id);

	if (binary->identity.build_id.size || !id.size || (binary->object && !was_wrong))
		return false;
	g_clear_pointer(&binary->object, object_destroy);
	g_hash_table_remove_all(binary->shown_names);
	binary->searched = binary->is_other_format = false;
	binary->problem = NULL;
	return was_wrong;
}

const struct binary *binaries_end_arriving(struct binaries *pool)
{
	const struct binary *wrong = NULL;

	for (guint i = 0; pool->options.is_arriving && i < pool->all->len; i++) {
		if (judge_again(pool->all->pdata[i]))
			wrong = pool->all->pdata[i];
	}
	pool->options.is_arriving = false;
	pool->asked_early = NULL;
	return wrong;
}

const struct binary *binaries_asked_early(const struct binaries *pool)
{
	return pool->asked_early;
}

// Loaders map libraries straight out of these, several from one file.
static bool is_archive(const char *path)
{
	static const char *const suffixes[] = {
		".zip", ".apk", ".jar", ".whl", ".par", ".tar", NULL
	};

	return g_strv_contains(suffixes, strrchr(path, '.') ?: "");
}

// What tells one binary from another. Keys are written into recordings.
static char *key_of(const struct binary_identity *code)
{
	switch (code->kind) {
	case BINARY_ELF:
		if (code->build_id.size)
			return g_strconcat("id ", binary_id_format(&code->build_id).hex, " ",
					   code->path, NULL);
		if (is_archive(code->path))
			return g_strdup_printf("member %x:%x:%" PRIx64 ":%" PRIx64 " %s",
					       code->major, code->minor, code->inode,
					       code->page_offset, code->path);
		return g_strdup_printf("inode %x:%x:%" PRIx64 ":%" PRIx64 " %s", code->major,
				       code->minor, code->inode, code->generation, code->path);
	case BINARY_VDSO:
		return g_strdup(code->start > UINT32_MAX ? "vdso 64" : "vdso 32");
	case BINARY_KERNEL:
		return g_strdup_printf("kernel %" PRIx64, code->start);
	case BINARY_MODULE:
		return g_strdup_printf("module %" PRIx64 " %s", code->start, code->path);
	case BINARY_JIT:
		return g_strdup_printf("jit %x", code->pid);
	case BINARY_JITDUMP:
		return g_strdup_printf("jitdump %x %s", code->pid, code->path);
	case BINARY_KSYMBOL:
		return g_strdup_printf("ksymbol %" PRIx64 ":%" PRIx64 " %s", code->start,
				       code->size, code->path);
	default:
		return g_strconcat("other ", code->path, NULL);
	}
}

static char *path_of(const struct binary_identity *code)
{
	if (code->kind == BINARY_JIT)
		return g_strdup_printf("/tmp/perf-%d.map", (int)code->pid);
	return g_strdup(code->kind == BINARY_KERNEL ? KERNEL_PATH : code->path);
}

static char *short_name_of(enum binary_kind kind, const char *path)
{
	if (kind == BINARY_JIT || path[0] != '/' || path[1] == '/')
		return g_strdup(path);

	const char *name = strrchr(path, '/') + 1;
	const char *suffix = g_strrstr(name, ".ko");

	if (kind != BINARY_MODULE || !suffix)
		return g_strdup(name);
	return g_strdelimit(g_strdup_printf("[%.*s]", (int)(suffix - name), name), "-", '_');
}

static struct binary *binary_create(struct binaries *pool, const struct binary_identity *identity,
				    const char *key)
{
	struct binary *binary = g_new0(struct binary, 1);
	g_autofree char *path = path_of(identity);
	g_autofree char *short_name = short_name_of(identity->kind, path);
	GStringChunk *strings = g_string_chunk_new(256);

	*binary = (struct binary){
		.pool = pool,
		.index = pool->interned++,
		.needed_at = pool->swept_at,
		.identity = *identity,
		.key = g_string_chunk_insert(strings, key),
		.path = g_string_chunk_insert(strings, path),
		.short_name = g_string_chunk_insert(strings, short_name),

		.lock = PTHREAD_MUTEX_INITIALIZER,
		.cfi_lock = PTHREAD_MUTEX_INITIALIZER,
		.strings = strings,
		.shown_names = g_hash_table_new(NULL, NULL),
		.frame_arrays = g_ptr_array_new_with_free_func(g_free),
	};
	binary->identity.path = g_string_chunk_insert(strings, identity->path);
	if (identity->kind == BINARY_JIT)
		binary->jit = jit_create(identity->pid, &pool->options,
					 pool->same_host || !pool->options.host_name);
	find_stored_names(binary);
	return binary;
}

static struct binary *intern(struct binaries *pool, const struct binary_identity *identity)
{
	g_autofree char *key = key_of(identity);
	LOCK_GUARD(&pool->lock);
	struct binary *binary = g_hash_table_lookup(pool->by_key, key);

	if (binary) {
		binary->needed_at = pool->swept_at;
		return binary;
	}
	binary = binary_create(pool, identity, key);
	g_ptr_array_add(pool->all, binary);
	g_hash_table_insert(pool->by_key, (char *)binary->key, binary);
	if (identity->kind == BINARY_KERNEL)
		pool->kernel_image = binary;
	return binary;
}

struct binary *binaries_generated(struct binaries *pool, uint32_t pid)
{
	return intern(pool,
		      &(struct binary_identity){ .kind = BINARY_JIT, .path = "", .pid = pid });
}

struct binary *binaries_get(struct binaries *pool, const struct binary_identity *identity)
{
	struct binary *binary = intern(pool, identity);

	if (identity->kind == BINARY_JITDUMP) {
		struct binary *fed = binaries_generated(pool, identity->pid);
		LOCK_GUARD(&fed->lock);
		jit_expect_dump(fed->jit, binary->path, identity->time);
	}
	return binary;
}

size_t binaries_count(struct binaries *pool)
{
	LOCK_GUARD(&pool->lock);
	return pool->all->len;
}

struct binary *binaries_at(struct binaries *pool, size_t index)
{
	LOCK_GUARD(&pool->lock);
	return pool->all->pdata[index];
}
