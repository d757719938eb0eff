#include "binary/elf/debug_paths.h"

#include <errno.h>
#include <libdeflate.h>
#include <string.h>

#include "base/cursor.h"
#include "binary/elf/section.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct elf_file *debug_paths_open(const struct access *access, const char *path, int *failure)
{
	return debug_paths_open_mapped(access, path, 0, failure);
}

struct elf_file *debug_paths_open_mapped(const struct access *access, const char *path,
					 uint64_t offset, int *failure)
{
	struct stat status;
	int fd = access_open(access, path, &status);
	struct elf_file *file = fd < 0 ? NULL : elf_file_from_descriptor(fd, path, &status, offset);

	*failure = file ? 0 : fd < 0 ? fd : -ENOEXEC;
	return file;
}

struct elf_file *debug_paths_open_matching(const struct debug_paths *places,
					   const struct access *access, const char *path,
					   const struct binary_id *id)
{
	int failure = 0;
	struct elf_file *file = debug_paths_open(access ?: &(struct access){ 0 }, path, &failure);

	if (file && id && !binary_id_matches(id, &file->build_id))
		g_clear_pointer(&file, elf_file_destroy);
	if (file)
		content_settle(&file->content, places->file_cache);
	return file;
}

static struct elf_file *open_under_id(const struct debug_paths *places, const struct access *access,
				      const char *root, const struct binary_id *id,
				      const char *suffix)
{
	if (!id->size)
		return NULL;

	struct binary_id_text text = binary_id_format(id);
	g_autofree char *path =
		g_strdup_printf("%s/.build-id/%.2s/%s%s", root, text.hex, text.hex + 2, suffix);

	return debug_paths_open_matching(places, access, path, id);
}

struct elf_file *debug_paths_open_cached(const struct debug_paths *places,
					 const struct binary_id *id, const char *leaf)
{
	g_autofree char *suffix = g_strconcat("/", leaf, NULL);

	// Before 4.8, perf kept the file itself where it now keeps a directory.
	return open_under_id(places, NULL, places->cache, id, suffix) ?:
		       strcmp(leaf, "debug") ? open_under_id(places, NULL, places->cache, id, "") :
					       NULL;
}

struct elf_file *debug_paths_open_debug(const struct debug_paths *places,
					const struct access *access, const struct binary_id *id)
{
	g_autofree char *root = g_strconcat(places->symfs, DEBUG_ROOT, NULL);
	struct elf_file *file = open_under_id(places, NULL, DEBUG_ROOT, id, ".debug");

	if (!file && (places->symfs[0] || (access && access->has_root)))
		file = open_under_id(places, access, root, id, ".debug");
	return file ?: debug_paths_open_cached(places, id, "debug");
}

static bool has_checksum(struct elf_file *file, uint32_t expected)
{
	enum {
		BLOCK = 256 << 10
	};
	g_autofree void *block = g_malloc(BLOCK);
	uint64_t size = content_size(&file->content);
	uint32_t checksum = 0;

	if (size > ELF_MAX_SECTION)
		return false;
	for (uint64_t at = 0; at < size; at += BLOCK) {
		if (!content_read(&file->content, at, block, MIN(BLOCK, size - at)))
			return false;
		checksum = libdeflate_crc32(checksum, block, MIN(BLOCK, size - at));
	}
	return checksum == expected;
}

struct wanted_file {
	const struct debug_paths *places;
	const struct access *access;
	const struct binary_id *id; // If NULL, the checksum decides.
	uint32_t checksum;
};

static struct elf_file *try_path(const struct wanted_file *wanted, const char *root,
				 const char *directory, const char *infix, const char *name)
{
	g_autofree char *path =
		g_strconcat(wanted->places->symfs, root, directory, infix, name, NULL);
	struct elf_file *file =
		debug_paths_open_matching(wanted->places, wanted->access, path, wanted->id);

	// A link may name the stripped file itself.
	if (file &&
	    (!(elf_file_section(file, ".debug_info") || elf_file_section(file, ".symtab")) ||
	     (!wanted->id && !has_checksum(file, wanted->checksum))))
		g_clear_pointer(&file, elf_file_destroy);
	return file;
}

static struct elf_file *follow_link(struct wanted_file *wanted, struct elf_file *file,
				    const char *path)
{
	size_t size = 0;
	g_autofree char *link = section_read(file, elf_file_section(file, ".gnu_debuglink"), &size);
	g_autofree char *directory = g_path_get_dirname(path);
	struct cursor cursor = cursor_of(link, size);
	const char *name = NULL;

	if (!cursor_string(&cursor, &name) || !cursor_skip(&cursor, 3 - strlen(name) % 4) ||
	    !cursor_u32(&cursor, &wanted->checksum))
		return NULL;
	return try_path(wanted, "", directory, "/.debug/", name)	  ?:
		       try_path(wanted, DEBUG_ROOT, directory, "/", name) ?:
		       try_path(wanted, "", directory, "/", name);
}

struct elf_file *debug_paths_find_debug(const struct debug_paths *places,
					const struct access *access, struct elf_file *file,
					const char *path)
{
	struct wanted_file wanted = { places, access,
				      file->build_id.size ? &file->build_id : NULL };
	struct elf_file *debug = debug_paths_open_debug(places, access, &file->build_id);

	if (debug || path[0] != '/')
		return debug;
	debug = follow_link(&wanted, file, path);
	if (debug || !wanted.id)
		return debug;
	return try_path(&wanted, DEBUG_ROOT, path, "", ".debug")   ?:
		       try_path(&wanted, DEBUG_ROOT, path, "", "") ?:
		       try_path(&wanted, "", path, "", ".debug");
}
