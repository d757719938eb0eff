// An ELF file's layout, and its sections on demand. Not thread-safe.
#pragma once

#include "binary/file/content.h"
#include "binary/identity.h"

#include <gelf.h>

// Above any real section that we read. Compressed ones count as expanded.
#define ELF_MAX_SECTION (UINT64_C(1) << 31)

struct elf_section {
	const char *name;
	GElf_Shdr header;
};

struct elf_file {
	struct content content;
	GElf_Ehdr header;
	struct binary_id build_id;
	GElf_Phdr *segments; // The loaded ones.
	size_t segment_count;
	struct elf_section *sections; // By section index.
	size_t section_count;
	GStringChunk *names;
};

// Both take over their source, and return NULL if it is not an ELF file. If it holds one, page
// aligned, around `mapped_offset`, that is taken, and its offsets count from the container's start.
struct elf_file *elf_file_from_descriptor(int fd, const char *path, const struct stat *status,
					  uint64_t mapped_offset);
struct elf_file *elf_file_from_memory(GBytes *memory);
void elf_file_destroy(struct elf_file *file); // Accepts NULL.

static inline bool elf_file_is_64_bit(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64;
}

static inline bool elf_file_is_little_endian(const struct elf_file *file)
{
	return file->header.e_ident[EI_DATA] == ELFDATA2LSB;
}

// A section that has bytes in the file, or NULL. ".debug_x" also finds ".zdebug_x".
// `file` may be NULL.
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);

// Between file offsets and link-time addresses.
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *ret);
bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *ret);

// The GNU build id among notes, such as those of /sys/kernel/notes.
struct binary_id elf_notes_build_id(const void *notes, size_t size);
