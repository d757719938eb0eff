// ELF files, with their symbols, stubs, unwind tables and debug information.
#include <stdlib.h>

#include "binary/elf/object.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_through(struct object *object, const GElf_Shdr *section)
{
	struct symbol_match found;
	uint8_t code[16];

	for (uint64_t at = 0; at < MIN(section->sh_size, 128); at += 5) {
		symbol_match_reset(&found, section->sh_addr + at);
		object_find(object, section->sh_addr + at, 0, LOOKUP_SOURCE, &found);
		if (found.size && section->sh_addr + at - found.start >= found.size)
			abort();
		object_find_data(object, section->sh_addr + at, &found);
		object_read(object, section->sh_offset + at, code, sizeof(code));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	// No file lies under a device, so the paths in the input lead nowhere.
	static const struct debug_paths places = { .symfs = "/dev/null", .cache = "/dev/null" };

	elf_version(EV_CURRENT);

	struct elf_file *file = elf_file_from_memory(g_bytes_new(data, size));
	if (!file)
		return 0;

	struct object *object = object_create(&places, file, size % 2 ? "[vdso]" : "/program",
					      &(struct access){ 0 });
	for (size_t i = 0; i < MIN(file->section_count, 32); i++)
		if (file->sections[i].header.sh_flags & SHF_EXECINSTR)
			look_through(object, &file->sections[i].header);
	object_text_anchor(object, "_text");
	object_cfi(object, CFI_EH_FRAME);
	object_cfi(object, CFI_DEBUG_FRAME);
	object_destroy(object);
	return 0;
}
