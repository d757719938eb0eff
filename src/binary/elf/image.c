#include "binary/elf/image.h"

#include <string.h>

#include "binary/elf/section.h"

enum {
	FIRST_PART = 2,
	MAX_SECTIONS = 18,
	NAMES_SIZE = 512
};

struct image {
	struct front {
		Elf64_Ehdr header;
		Elf64_Shdr
			sections[MAX_SECTIONS]; // The null section, that of the names, the parts.
		char names[NAMES_SIZE];
	} front;
	GBytes *parts[MAX_SECTIONS];
	Elf *elf;
};

struct image *image_create_for(uint16_t machine)
{
	struct image *image = g_new0(struct image, 1);

	image->front = (struct front){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = machine,
			    .e_version = EV_CURRENT,
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shoff = offsetof(struct front, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = FIRST_PART,
			    .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct front, names),
				 .sh_size = 1 },
	};
	return image;
}

struct image *image_create(const struct elf_file *model)
{
	return elf_file_is_little_endian(model) ? image_create_for(model->header.e_machine) : NULL;
}

struct image *image_create_like(const struct image *model)
{
	return image_create_for(model->front.header.e_machine);
}

void image_destroy(struct image *image)
{
	if (!image)
		return;
	elf_end(image->elf);
	for (size_t i = FIRST_PART; i < image->front.header.e_shnum; i++)
		g_bytes_unref(image->parts[i]);
	g_free(image);
}

void image_add(struct image *image, const char *name, uint64_t address, GBytes *bytes)
{
	struct front *front = &image->front;
	Elf64_Shdr *names = &front->sections[1];

	if (!bytes || !g_bytes_get_size(bytes)) {
		g_bytes_unref(bytes);
		return;
	}
	g_assert(front->header.e_shnum < MAX_SECTIONS);
	image->parts[front->header.e_shnum] = bytes;
	// One byte stands in for the part until image_finish() points libelf at the real ones.
	front->sections[front->header.e_shnum++] = (Elf64_Shdr){
		.sh_name = (Elf64_Word)names->sh_size,
		.sh_type = SHT_PROGBITS,
		.sh_addr = address,
		.sh_size = 1,
	};
	names->sh_size +=
		g_strlcpy(front->names + names->sh_size, name, NAMES_SIZE - names->sh_size) + 1;
}

void image_add_section(struct image *image, struct elf_file *file, const char *name)
{
	const struct elf_section *section = elf_file_section(file, name);

	if (section)
		image_add(image, name, section->header.sh_addr, section_bytes(file, name));
}

GBytes *image_bytes(const struct image *image, const char *name)
{
	for (size_t i = FIRST_PART; i < image->front.header.e_shnum; i++)
		if (strcmp(image->front.names + image->front.sections[i].sh_name, name) == 0)
			return image->parts[i];
	return NULL;
}

Elf *image_finish(struct image *image)
{
	if (image->front.header.e_shnum == FIRST_PART)
		return NULL;
	image->elf = elf_memory((char *)&image->front, sizeof(image->front));
	for (size_t i = FIRST_PART; image->elf && i < image->front.header.e_shnum; i++) {
		Elf_Scn *section = elf_getscn(image->elf, i);
		Elf_Data *converted = elf_getdata(section, NULL);
		Elf_Data *raw = elf_rawdata(section, NULL);

		if (!converted || !raw)
			return NULL;
		raw->d_buf = (void *)g_bytes_get_data(image->parts[i], &raw->d_size);
		converted->d_buf = raw->d_buf;
		converted->d_size = raw->d_size;
	}
	return image->elf;
}
