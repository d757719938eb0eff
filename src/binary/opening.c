// Finds the file of a binary after the fact, and makes sure that it is the one that ran.
#include <errno.h>
#include <string.h>

#include "binary/elf/debuginfod.h"
#include "binary/elf/symbols.h"
#include "binary/kernel/running.h"
#include "binary/pool.h"

#define SYMFS_REMEDY "give --symfs a directory that holds the file that ran"

void binary_set_problem(struct binary *binary, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	binary->problem = g_string_chunk_insert_const(binary->strings, text);
}

static bool has_recorded_inode(const struct binary *binary, const struct elf_file *file)
{
	return file_has_inode(file->content.fd, &file->content.status, &binary->identity);
}

// Whether the file was written after its first mapping for certain. The recording was written no
// sooner than its last sample, which gives the latest that the mapping can have been.
static bool is_newer_than_mapping(const struct binary *binary, const struct elf_file *file)
{
	const struct binaries_options *options = &binary->pool->options;
	uint64_t mapped = MAX(binary->identity.time, options->first_sample);
	uint64_t seconds =
		(options->last_sample - MIN(mapped, options->last_sample)) / NSEC_PER_SEC;

	return options->written_at &&
	       file->content.status.st_mtime > options->written_at - (time_t)seconds;
}

// Without a build id, all that speaks for a file is its inode and its age.
static bool is_untouched(const struct binary *binary, const struct elf_file *file)
{
	const struct binaries_options *options = &binary->pool->options;

	if (options->symfs || (binary->identity.injected && binary->pool->same_host))
		return true;
	if (is_newer_than_mapping(binary, file))
		return false;
	return binary->identity.inode ? has_recorded_inode(binary, file) : binary->pool->same_host;
}

bool binary_accepts(struct binary *binary, const struct elf_file *file)
{
	struct binary_id id = binary_recorded_id(binary);

	if (id.size ? binary_id_matches(&id, &file->build_id) : is_untouched(binary, file))
		return true;
	binary_set_problem(binary, "%s; " SYMFS_REMEDY,
			   id.size ? "the file at this path has another build id" :
				     "the file at this path is not the one that ran");
	return false;
}

// perf fills its table of build ids when the recording ends, from whatever is then at each path.
// If that was already this file, and this file did not run, the table describes the wrong one.
static bool table_is_mistaken(const struct binary *binary, const struct elf_file *file)
{
	const struct binaries *pool = binary->pool;
	struct binary_id id = binary_recorded_id(binary);

	return !binary->identity.build_id.size && !binary->identity.injected && !binary->stored &&
	       binary->identity.inode && pool->same_host && !pool->options.symfs &&
	       !path_is_installed(binary->path) && binary_id_matches(&id, &file->build_id) &&
	       file->content.status.st_ctime <= pool->options.written_at &&
	       (!has_recorded_inode(binary, file) || is_newer_than_mapping(binary, file));
}

static struct elf_file *open_by_id(const struct binary *binary, const char *cached_as)
{
	const struct debug_paths *places = &binary->pool->places;
	struct binary_id id = binary_recorded_id(binary);

	return debug_paths_open_cached(places, &id, cached_as) ?:
		       debuginfod_fetch(places->servers, &id, DEBUGINFOD_PROGRAM);
}

static struct elf_file *open_program(struct binary *binary)
{
	g_autofree char *path = g_strconcat(binary->pool->places.symfs, binary->path, NULL);
	int failure = 0;
	struct elf_file *file = debug_paths_open_mapped(&(struct access){ 0 }, path,
							binary->identity.page_offset, &failure);

	if (!file) {
		binary_set_problem(binary, "%s; " SYMFS_REMEDY, access_failure(failure));
	} else if (table_is_mistaken(binary, file)) {
		binary_set_problem(binary, "perf noted another file than the one that ran; "
					   "record with cleanperf, or with perf's --buildid-mmap");
		elf_file_destroy(file);
		return NULL;
	} else if (binary_accepts(binary, file)) {
		content_settle(&file->content, NULL);
		return file;
	}
	elf_file_destroy(file);
	return open_by_id(binary, "elf");
}

static struct elf_file *open_vdso(struct binary *binary)
{
	struct binary_id id = binary_recorded_id(binary);
	struct elf_file *own = binary->identity.start > UINT32_MAX ? running_vdso() : NULL;

	if (own && (id.size ? binary_id_matches(&id, &own->build_id) : binary->pool->same_kernel))
		return own;
	elf_file_destroy(own);
	binary_set_problem(binary,
			   "not this kernel's 64-bit vDSO; copy perf's build-id cache here");
	return open_by_id(binary, "vdso");
}

static struct elf_file *open_vmlinux(struct binary *binary)
{
	static const char *const installed[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
	};
	const struct binaries *pool = binary->pool;
	struct binary_id id = binary_recorded_id(binary);
	struct elf_file *file = NULL;

	if (pool->options.vmlinux) {
		file = debug_paths_open_matching(&pool->places, NULL, pool->options.vmlinux,
						 id.size ? &id : NULL);
		if (!file)
			binary_set_problem(binary,
					   "the --vmlinux file has another build id than %s",
					   binary_id_format(&id).hex);
		return file;
	}
	for (size_t i = 0; i < ARRAY_LEN(installed) && !file && id.size; i++) {
		g_autofree char *path =
			g_strconcat(pool->places.symfs, installed[i][0],
				    pool->options.kernel_release ?: "", installed[i][1], NULL);

		file = debug_paths_open_matching(&pool->places, NULL, path, &id);
	}
	return file ?: debug_paths_open_cached(&pool->places, &id, "elf");
}

static struct elf_file *open_file(struct binary *binary)
{
	struct binary_id id = binary_recorded_id(binary);

	switch (binary->identity.kind) {
	case BINARY_ELF:
		return binary->pool->options.live ? NULL : open_program(binary);
	case BINARY_VDSO:
		return open_vdso(binary);
	case BINARY_KERNEL:
		return open_vmlinux(binary);
	case BINARY_MODULE:
		if (!id.size)
			return NULL;
		return debug_paths_open_debug(&binary->pool->places, NULL, &id) ?:
			       open_program(binary);
	default:
		return NULL;
	}
}

struct object *binary_object(struct binary *binary)
{
	if (binary->object || binary->searched)
		return binary->object;
	binary->searched = true;

	struct elf_file *file = open_file(binary);
	if (file)
		binary->object = object_create(
			&binary->pool->places, file, binary->path,
			&(struct access){ .rights = rights_of_owner(&file->content.status) });
	return binary->object;
}

uint64_t binary_load_bias(struct binary *binary, struct object *object)
{
	if (binary->identity.kind == BINARY_MODULE)
		return binary->identity.start;

	struct kernel_anchor anchor = kernel_anchor_of(&binary->identity);
	uint64_t linked_at = object_text_anchor(object, anchor.symbol);

	return anchor.address && linked_at ? anchor.address - linked_at : 0;
}
