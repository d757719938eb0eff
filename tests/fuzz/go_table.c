// Go's function table, in an ELF file.
#include "binary/go/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	elf_version(EV_CURRENT);
	struct elf_file *file = elf_file_from_memory(g_bytes_new(data, size));

	if (!file)
		return 0;
	struct go_table *table = go_table_read(file);

	for (uint64_t address = 0x1000; address < 0x1040; address += 3) {
		struct range function;

		if (go_table_function(table, address, &function) && address < function.start)
			abort();
		go_table_line(table, address, &(struct source_frame){ 0 });
		go_table_frame(table, address, &(struct go_frame){ 0 });
	}
	go_table_destroy(table);
	elf_file_destroy(file);
	return 0;
}
