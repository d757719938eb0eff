#include "binary/elf/elf_file.h"

#include <string.h>

#include "base/macros.h"

enum {
	MAX_SEGMENTS = 4096,
	MAX_NOTES = 4096,
	MAX_MEMBER = 512 << 20,
	MEMBER_ALIGNMENT = 4096,
	MAX_SECTION_NAMES = 4 << 20
};

struct binary_id elf_notes_build_id(const void *notes, size_t size)
{
	const char *bytes = notes;
	Elf64_Nhdr note;

	for (size_t at = 0; at + sizeof(note) <= size;) {
		memcpy(&note, bytes + at, sizeof(note));

		size_t name = at + sizeof(note);
		size_t value = name + (((size_t)note.n_namesz + 3) & ~(size_t)3);

		if (value + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			return binary_id_from(bytes + value, note.n_descsz);
		at = value + (((size_t)note.n_descsz + 3) & ~(size_t)3);
	}
	return (struct binary_id){ 0 };
}

static void look_for_build_id(struct elf_file *file, Elf *elf, uint64_t offset, uint64_t size)
{
	if (file->build_id.size)
		return;

	Elf_Data *notes =
		elf_getdata_rawchunk(elf, (int64_t)offset, MIN(size, MAX_NOTES), ELF_T_NHDR);
	if (notes && notes->d_buf)
		file->build_id = elf_notes_build_id(notes->d_buf, notes->d_size);
}

static void read_sections(struct elf_file *file, Elf *elf)
{
	size_t count = 0;
	size_t names = 0;
	GElf_Shdr header;

	if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &names) != 0 ||
	    !gelf_getshdr(elf_getscn(elf, names), &header) || header.sh_size > MAX_SECTION_NAMES ||
	    (header.sh_flags & SHF_COMPRESSED))
		return;
	file->sections = g_new0(struct elf_section, count);
	file->section_count = count;
	for (size_t i = 0; i < count; i++) {
		struct elf_section *section = &file->sections[i];
		const char *name = gelf_getshdr(elf_getscn(elf, i), &section->header) ?
					   elf_strptr(elf, names, section->header.sh_name) :
					   NULL;

		// No name that we look for is long.
		section->name = name ? g_string_chunk_insert_len(file->names, name,
								 (gssize)strnlen(name, 64)) :
				       "";
		if (section->header.sh_type == SHT_NOTE && strstr(section->name, ".note"))
			look_for_build_id(file, elf, section->header.sh_offset,
					  section->header.sh_size);
	}
}

// A program runs without section headers, and its segments still lead to the unwind table.
static void infer_frame_sections(struct elf_file *file, const GElf_Phdr *index)
{
	struct {
		uint8_t version, pointer_encoding, count_encoding, table_encoding;
		int32_t pointer;
	} start;
	enum {
		PC_RELATIVE_INT32 = 0x1b
	};

	if (!content_read(&file->content, index->p_offset, &start, sizeof(start)) ||
	    start.pointer_encoding != PC_RELATIVE_INT32)
		return;

	uint64_t address = index->p_vaddr + 4 + (uint64_t)(int64_t)start.pointer;
	for (size_t i = 0; i < file->segment_count && !file->sections; i++) {
		const GElf_Phdr *segment = &file->segments[i];
		uint64_t within = address - segment->p_vaddr;
		const struct elf_section sections[] = {
			{ ".eh_frame_hdr",
			  { .sh_type = SHT_PROGBITS,
			    .sh_addr = index->p_vaddr,
			    .sh_offset = index->p_offset,
			    .sh_size = index->p_filesz } },
			{ ".eh_frame",
			  { .sh_type = SHT_PROGBITS,
			    .sh_addr = address,
			    .sh_offset = segment->p_offset + within,
			    .sh_size = segment->p_filesz - within } },
		};

		if (within < segment->p_filesz) {
			file->sections = g_memdup2(sections, sizeof(sections));
			file->section_count = G_N_ELEMENTS(sections);
		}
	}
}

static void read_segments(struct elf_file *file, Elf *elf)
{
	size_t count = file->header.e_phnum <= MAX_SEGMENTS ? file->header.e_phnum : 0;
	GElf_Phdr frame_index = { 0 };
	GElf_Phdr segment;

	file->segments = g_new0(GElf_Phdr, count);
	for (size_t i = 0; i < count && gelf_getphdr(elf, (int)i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			file->segments[file->segment_count++] = segment;
		else if (segment.p_type == PT_NOTE)
			look_for_build_id(file, elf, segment.p_offset, segment.p_filesz);
		else if (segment.p_type == PT_GNU_EH_FRAME)
			frame_index = segment;
	}
	if (!file->sections && frame_index.p_filesz)
		infer_frame_sections(file, &frame_index);
}

// libelf allocates for every section at once, and an extended count can claim billions.
static bool has_plain_section_count(struct content *content)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (!content_read(content, 0, &header, sizeof(header)))
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_shnum || !header.narrow.e_shoff;
	return header.wide.e_shnum || !header.wide.e_shoff;
}

static Elf *begin_elf(struct content *content)
{
	if (!has_plain_section_count(content))
		return NULL;
	if (content->memory)
		return elf_memory((char *)g_bytes_get_data(content->memory, NULL),
				  content_size(content));
	return elf_begin(content->fd, ELF_C_READ, NULL);
}

static struct elf_file *read_layout(struct elf_file *file)
{
	Elf *elf = begin_elf(&file->content);

	file->names = g_string_chunk_new(512);
	if (elf && gelf_getehdr(elf, &file->header)) {
		read_sections(file, elf);
		read_segments(file, elf);
	} else {
		g_clear_pointer(&file, elf_file_destroy);
	}
	elf_end(elf);
	return file;
}

static bool starts_at(struct content *content, uint64_t offset)
{
	char magic[SELFMAG];

	return content_read(content, offset, magic, sizeof(magic)) &&
	       !memcmp(magic, ELFMAG, SELFMAG);
}

// Linkers put the section headers last.
static uint64_t member_size(struct content *content, uint64_t base)
{
	Elf64_Ehdr header;
	uint64_t rest = MIN(content_size(content) - base, MAX_MEMBER);

	if (!content_read(content, base, &header, sizeof(header)) ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || !header.e_shoff)
		return rest;
	return MIN(rest, header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize);
}

// Takes over the container.
static struct elf_file *read_member(struct content *container, uint64_t offset)
{
	uint64_t base = offset - offset % MEMBER_ALIGNMENT;

	while (base && offset - base < MAX_MEMBER && !starts_at(container, base))
		base -= MEMBER_ALIGNMENT;
	uint64_t size = starts_at(container, base) ? member_size(container, base) : 0;
	g_autofree void *bytes = g_try_malloc(size);
	struct elf_file *file = bytes && content_read(container, base, bytes, size) ?
					elf_file_from_memory(g_bytes_new_take(TAKE(bytes), size)) :
					NULL;

	if (!file || offset - base >= size) {
		content_clear(container);
		elf_file_destroy(file);
		return NULL;
	}
	content_clear(&file->content);
	file->content = *container;
	for (size_t i = 0; i < file->segment_count; i++)
		file->segments[i].p_offset += base;
	for (size_t i = 0; i < file->section_count; i++)
		file->sections[i].header.sh_offset += base;
	return file;
}

struct elf_file *elf_file_from_descriptor(int fd, const char *path, const struct stat *status,
					  uint64_t mapped_offset)
{
	struct content content;

	content_init_file(&content, fd, path, status);
	if (mapped_offset && mapped_offset < content_size(&content) && !starts_at(&content, 0))
		return read_member(&content, mapped_offset);
	struct elf_file *file = g_new0(struct elf_file, 1);

	file->content = content;
	return read_layout(file);
}

struct elf_file *elf_file_from_memory(GBytes *memory)
{
	struct elf_file *file = g_new0(struct elf_file, 1);

	content_init_memory(&file->content, memory);
	return read_layout(file);
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	content_clear(&file->content);
	g_string_chunk_free(file->names);
	g_free(file->segments);
	g_free(file->sections);
	g_free(file);
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	for (size_t i = 0; file && i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i];
		bool old_compressed = g_str_has_prefix(section->name, ".zdebug_");

		if (section->header.sh_type != SHT_NOBITS && section->header.sh_size &&
		    strcmp(section->name + (old_compressed ? 2 : 0), name + old_compressed) == 0)
			return section;
	}
	return NULL;
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *ret)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		if (offset - file->segments[i].p_offset < file->segments[i].p_filesz) {
			*ret = offset - file->segments[i].p_offset + file->segments[i].p_vaddr;
			return true;
		}
	}
	// The images that `perf inject --jit` writes have no segments, and are linked at 0.
	*ret = offset;
	return !file->segment_count;
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *ret)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		if (address - file->segments[i].p_vaddr < file->segments[i].p_filesz) {
			*ret = address - file->segments[i].p_vaddr + file->segments[i].p_offset;
			return true;
		}
	}
	*ret = address;
	return !file->segment_count;
}
