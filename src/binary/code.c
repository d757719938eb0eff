#include "binary/code.h"

#include "binary/elf/symbols.h"
#include "binary/pool.h"

unsigned int binary_machine(struct binary *binary)
{
	LOCK_GUARD(&binary->lock);
	struct object *object = binary_kind(binary) == BINARY_MODULE ? NULL : binary_object(binary);

	return object ? object_file(object)->header.e_machine : EM_NONE;
}

static bool address_of(struct binary *binary, uint64_t offset, uint64_t *address)
{
	struct object *object = binary_object(binary);

	if (!object)
		return false;
	if (binary_kind_uses_file_offsets(binary_kind(binary)))
		return elf_file_address_of(object_file(object), offset, address);
	*address = offset - binary_load_bias(binary, object);
	return true;
}

bool binary_address_of(struct binary *binary, uint64_t offset, uint64_t *address)
{
	LOCK_GUARD(&binary->lock);
	return address_of(binary, offset, address);
}

static struct elf_file *file_of(struct binary *binary)
{
	struct object *object = binary_kind(binary) == BINARY_ELF ? binary_object(binary) : NULL;

	return object ? (struct elf_file *)object_file(object) : NULL;
}

void binary_find_exports(struct binary *binary, struct exported_symbol *symbols, size_t count)
{
	LOCK_GUARD(&binary->lock);
	struct elf_symbols table;
	GElf_Sym entry;

	elf_symbols_read(&table, file_of(binary), ".dynsym");
	for (size_t i = 0; i < table.count; i++) {
		const char *name = elf_symbols_get(&table, i, &entry);

		for (size_t j = 0; entry.st_shndx != SHN_UNDEF && j < count; j++) {
			if (g_str_equal(name, symbols[j].name))
				symbols[j] =
					(struct exported_symbol){ symbols[j].name, entry.st_value,
								  entry.st_size };
		}
	}
	elf_symbols_clear(&table);
}

bool binary_read_data(struct binary *binary, uint64_t address, void *buffer, size_t size)
{
	LOCK_GUARD(&binary->lock);
	uint64_t offset;

	return file_of(binary) && elf_file_offset_of(file_of(binary), address, &offset) &&
	       object_read(binary->object, offset, buffer, size) == size;
}

bool binary_has_section(struct binary *binary, const char *name)
{
	LOCK_GUARD(&binary->lock);
	return elf_file_section(file_of(binary), name);
}

bool binary_entry_offset(struct binary *binary, uint64_t *offset)
{
	LOCK_GUARD(&binary->lock);
	const struct elf_file *file = file_of(binary);

	return file && file->header.e_entry &&
	       elf_file_offset_of(file, file->header.e_entry, offset);
}

bool binary_function_range(struct binary *binary, uint64_t offset, uint64_t *start, uint64_t *size)
{
	LOCK_GUARD(&binary->lock);
	uint64_t address;
	struct range range;

	if (!address_of(binary, offset, &address) ||
	    !object_function_range(binary->object, address, &range))
		return false;
	*start = range.start - address + offset;
	*size = range.end - range.start;
	return true;
}

bool binary_go_frame(struct binary *binary, uint64_t offset, struct go_frame *ret)
{
	LOCK_GUARD(&binary->lock);
	uint64_t address;

	return address_of(binary, offset, &address) &&
	       object_go_frame(binary->object, address, ret);
}

Dwarf_CFI *binary_generated_cfi(struct binary *binary, uint64_t offset, uint64_t *ret_address)
{
	LOCK_GUARD(&binary->lock);
	return binary->jit ? jit_cfi(binary_jit(binary), offset, ret_address) : NULL;
}

size_t binary_read_code(struct binary *binary, uint64_t offset, void *buffer, size_t size)
{
	LOCK_GUARD(&binary->lock);
	if (binary->jit)
		return code_copies_read(jit_copies(binary->jit), offset, buffer, size, false);
	struct object *object = binary_kind(binary) == BINARY_MODULE ? NULL : binary_object(binary);
	uint64_t address = 0;

	if (!object)
		return 0;
	if (binary_kind(binary) == BINARY_KERNEL &&
	    !(address_of(binary, offset, &address) &&
	      elf_file_offset_of(object_file(object), address, &offset)))
		return 0;
	return object_read(object, offset, buffer, size);
}

Dwarf_CFI *binary_cfi(struct binary *binary, enum cfi_section section)
{
	LOCK_GUARD(&binary->lock);
	return binary_object(binary) ? object_cfi(binary->object, section) : NULL;
}

void binary_lock_cfi(struct binary *binary)
{
	pthread_mutex_lock(&binary->cfi_lock);
}

void binary_unlock_cfi(struct binary *binary)
{
	pthread_mutex_unlock(&binary->cfi_lock);
}
