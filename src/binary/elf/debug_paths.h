// Where ELF files and their debug files are kept. Files that are returned have been verified.
#pragma once

#include "binary/elf/elf_file.h"
#include "binary/file/access.h"

struct debuginfod;

struct debug_paths {
	const char *symfs;	       // Empty for none.
	const char *cache;	       // perf's.
	struct file_cache *file_cache; // NULL unless recording.
	struct debuginfod *servers;    // NULL unless the user has named some.
};

// Verifies nothing, and leaves the descriptor open. On NULL, `failure` is for access_failure().
struct elf_file *debug_paths_open(const struct access *access, const char *path, int *failure);

// Likewise, and where the file is an archive, the member that holds this offset.
struct elf_file *debug_paths_open_mapped(const struct access *access, const char *path,
					 uint64_t offset, int *failure);

// The file if it has the build id, or NULL. A NULL `id` accepts any. Here and below, a NULL
// `access` is our own view.
struct elf_file *debug_paths_open_matching(const struct debug_paths *places,
					   const struct access *access, const char *path,
					   const struct binary_id *id);

// From perf's build-id cache, where `leaf` is "elf", "vdso" or "debug".
struct elf_file *debug_paths_open_cached(const struct debug_paths *places,
					 const struct binary_id *id, const char *leaf);

// The debug file that is installed under a build id.
struct elf_file *debug_paths_open_debug(const struct debug_paths *places,
					const struct access *access, const struct binary_id *id);

// The debug file of `file`, which the workload knows as `path`: by build id, link or path.
struct elf_file *debug_paths_find_debug(const struct debug_paths *places,
					const struct access *access, struct elf_file *file,
					const char *path);
