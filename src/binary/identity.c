#include "binary/identity.h"

#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static bool has_any_prefix(const char *path, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (g_str_has_prefix(path, *prefixes))
			return true;
	return false;
}

static enum binary_kind kernel_kind_of(const char *path)
{
	if (g_str_has_prefix(path, "[kernel.kallsyms"))
		return BINARY_KERNEL;
	if (g_str_has_prefix(path, "[guest"))
		return BINARY_OTHER;
	return path[0] == '[' || path[0] == '/' ? BINARY_MODULE : BINARY_OTHER;
}

static bool may_hold_generated_code(const struct mmap_record *mmap)
{
	static const char *const anonymous[] = {
		"//anon", "/dev/zero", "/anon_hugepage", "[anon", "[heap]", "[stack", "/SYSV", NULL,
	};
	// .NET and others write code through one mapping and run it through another. A program that
	// is loaded from such a file is mapped privately.
	static const char *const shared[] = { "/memfd:", "/dev/shm/", NULL };

	return !mmap->path[0] || has_any_prefix(mmap->path, anonymous) ||
	       (mmap->flags & MAP_SHARED && has_any_prefix(mmap->path, shared));
}

static enum binary_kind kind_of(const struct mmap_record *mmap)
{
	const char *path = mmap->path;

	if (mmap->cpumode == PERF_RECORD_MISC_KERNEL)
		return kernel_kind_of(path);
	if (may_hold_generated_code(mmap))
		return mmap->prot & PROT_EXEC ? BINARY_JIT : BINARY_OTHER;
	if (strcmp(path, "[vdso]") == 0)
		return BINARY_VDSO;
	if (path[0] != '/' || path[1] == '/')
		return BINARY_OTHER;

	const char *name = strrchr(path, '/') + 1;

	return g_str_has_prefix(name, "jit-") && strstr(name, ".dump") ? BINARY_JITDUMP :
									 BINARY_ELF;
}

struct binary_identity binary_identity_of(const struct mmap_record *mmap, uint64_t time)
{
	return (struct binary_identity){
		.kind = kind_of(mmap),
		.path = mmap->path,
		.build_id = binary_id_from(mmap->build_id, mmap->build_id_size),
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->inode,
		.generation = mmap->generation,
		.pid = (uint32_t)mmap->pid,
		.time = time,
		.start = mmap->start,
		.size = mmap->size,
		.page_offset = mmap->offset,
		.writable = mmap->prot & PROT_WRITE,
		.injected = S_ISREG(mmap->prot), // It puts the file's mode there.
	};
}

struct binary_id binary_id_from(const void *bytes, size_t size)
{
	struct binary_id id = { .size = (uint8_t)MIN(size, BUILD_ID_MAX_SIZE) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

bool binary_id_matches(const struct binary_id *a, const struct binary_id *b)
{
	struct binary_id padded_a = binary_id_from(a->bytes, a->size);
	struct binary_id padded_b = binary_id_from(b->bytes, b->size);

	return a->size && b->size && memcmp(padded_a.bytes, padded_b.bytes, BUILD_ID_MAX_SIZE) == 0;
}

struct binary_id_text binary_id_format(const struct binary_id *id)
{
	struct binary_id_text text = { "" };

	// Not by printf, as each mapping of a recording comes here.
	for (size_t i = 0; i < 2 * (size_t)MIN(id->size, BUILD_ID_MAX_SIZE); i++)
		text.hex[i] = "0123456789abcdef"[id->bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
	return text;
}
