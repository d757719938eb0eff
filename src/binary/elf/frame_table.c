#include "binary/elf/frame_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "binary/elf/section.h"

enum {
	MAX_REGISTER = 1023,
	MAX_REMEMBERED_STATES = 256,
	MAX_CIE_SIZE = 1024,
	MAX_FDE_SIZE = 1 << 20,
	PRIMARY_OPCODE = 0xc0,
};

// A digit is that many bytes, a is an address, r a register, n a number and b a block.
static const char *const operands[] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rn",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "rn",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "nn",
	[DW_CFA_def_cfa_register] = "n",
	[DW_CFA_def_cfa_offset] = "n",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rn",
	[DW_CFA_def_cfa_sf] = "nn",
	[DW_CFA_def_cfa_offset_sf] = "n",
	[DW_CFA_val_offset] = "rn",
	[DW_CFA_val_offset_sf] = "rn",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_window_save] = "",
	[DW_CFA_GNU_args_size] = "n",
	[DW_CFA_GNU_negative_offset_extended] = "rn",
};

struct frame_section {
	bool is_eh_frame;
	GBytes *bytes;
	Elf_Data data;
	uint64_t address;
	uint8_t *fde_starts; // A bit for each byte.

	// Of the CIE that was checked last.
	Dwarf_Off cie;
	size_t address_size;
	const char *fde_head; // What an FDE holds before its instructions.
};

static bool skip_operands(const struct frame_section *table, struct cursor *code, const char *kinds)
{
	for (uint64_t value; *kinds; kinds++) {
		if (*kinds == 'a' || g_ascii_isdigit(*kinds)) {
			if (!cursor_skip(code, *kinds == 'a' ? table->address_size :
							       (size_t)(*kinds - '0')))
				return false;
		} else if (!cursor_leb128(code, &value) ||
			   (*kinds == 'r' && value > MAX_REGISTER) ||
			   (*kinds == 'b' && !cursor_skip(code, value))) {
			return false;
		}
	}
	return true;
}

static bool is_modest(const struct frame_section *table, struct cursor code)
{
	int remembered = 0;

	for (uint8_t opcode; cursor_u8(&code, &opcode);) {
		const char *kinds = opcode < ARRAY_LEN(operands) ? operands[opcode] : NULL;

		if (opcode & PRIMARY_OPCODE)
			kinds = (opcode & PRIMARY_OPCODE) == DW_CFA_offset ? "n" : "";
		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!kinds) // libdw gives up here.
			return true;
		if (remembered > MAX_REMEMBERED_STATES || !skip_operands(table, &code, kinds))
			return false;
	}
	return true;
}

// 0 for the encodings of varying size, which no compiler uses here.
static size_t encoded_size(uint8_t encoding)
{
	static const uint8_t sizes[8] = { [DW_EH_PE_absptr] = 8,
					  [DW_EH_PE_udata2] = 2,
					  [DW_EH_PE_udata4] = 4,
					  [DW_EH_PE_udata8] = 8 };

	return (encoding & 0x70) == DW_EH_PE_aligned ? 0 : sizes[encoding % ARRAY_LEN(sizes)];
}

static bool accept_cie(struct frame_section *table, const Dwarf_CIE *cie)
{
	struct cursor data = cursor_of(cie->augmentation_data, cie->augmentation_data_size);
	bool is_sized = cie->augmentation[0] == 'z';
	uint8_t encoding = 0;

	table->address_size = encoded_size(DW_EH_PE_absptr);
	table->fde_head = is_sized ? "aab" : "aa";
	for (const char *letter = cie->augmentation + is_sized; *letter; letter++) {
		if (strchr("SBG", *letter))
			continue;
		if (!is_sized || !strchr("LPR", *letter) || !cursor_u8(&data, &encoding) ||
		    (*letter != 'L' && !encoded_size(encoding)) ||
		    (*letter == 'P' && !cursor_skip(&data, encoded_size(encoding))))
			return false;
		if (*letter == 'R')
			table->address_size = encoded_size(encoding);
	}
	return is_modest(
		table, (struct cursor){ cie->initial_instructions, cie->initial_instructions_end });
}

static int read_entry(struct frame_section *table, Dwarf_Off at, Dwarf_Off *next,
		      Dwarf_CFI_Entry *ret)
{
	static const unsigned char ident[EI_NIDENT] = {
		[EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB
	};

	*next = at;
	return dwarf_next_cfi(ident, &table->data, table->is_eh_frame, at, next, ret);
}

static bool accept_fde(struct frame_section *table, const Dwarf_FDE *fde)
{
	struct cursor code = { fde->start, fde->end };
	Dwarf_CFI_Entry entry;
	Dwarf_Off end;

	if (!table->fde_head || table->cie != fde->CIE_pointer) {
		table->cie = fde->CIE_pointer;
		if (read_entry(table, table->cie, &end, &entry) != 0 || !dwarf_cfi_cie_p(&entry) ||
		    end - table->cie > MAX_CIE_SIZE || !accept_cie(table, &entry.cie))
			return false;
	}
	return cursor_left(&code) <= MAX_FDE_SIZE && skip_operands(table, &code, table->fde_head) &&
	       is_modest(table, code);
}

static bool accept_entries(struct frame_section *table)
{
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next;; at = next) {
		int status = read_entry(table, at, &next, &entry);

		if (status > 0)
			return true;
		if (next <= at) // A terminator, which a linker may leave in the middle.
			next = at + sizeof(uint32_t);
		if (status < 0 || dwarf_cfi_cie_p(&entry))
			continue;
		if (!accept_fde(table, &entry.fde))
			return false;
		table->fde_starts[at / 8] |= 1 << at % 8;
	}
}

static bool take_table(struct frame_section *table, uint64_t address, GBytes *bytes)
{
	table->bytes = bytes;
	table->address = address;
	table->data.d_buf = (void *)g_bytes_get_data(table->bytes, &table->data.d_size);
	table->fde_starts = g_malloc0(table->data.d_size / 8 + 1);
	return accept_entries(table);
}

static bool read_table(struct frame_section *table, struct elf_file *file, const char *name)
{
	GBytes *bytes = section_bytes(file, name);

	return bytes && take_table(table, elf_file_section(file, name)->header.sh_addr, bytes);
}

static void table_clear(struct frame_section *table)
{
	g_bytes_unref(table->bytes);
	g_free(table->fde_starts);
}

static bool leads_only_to_fdes(const struct frame_section *table, GBytes *index,
			       uint64_t index_address)
{
	static const uint8_t usual_form[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					      DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	struct cursor rest = cursor_of_bytes(index);
	struct {
		uint8_t form[sizeof(usual_form)];
		uint32_t table, count;
	} head;
	struct {
		int32_t function, fde;
	} row;

	if (!cursor_copy(&rest, sizeof(head), &head) ||
	    memcmp(head.form, usual_form, sizeof(usual_form)) != 0)
		return false;
	for (; head.count && cursor_copy(&rest, sizeof(row), &row); head.count--) {
		uint64_t at = index_address + (uint64_t)(int64_t)row.fde - table->address;

		if (at >= table->data.d_size || !(table->fde_starts[at / 8] >> at % 8 & 1))
			return false;
	}
	return !head.count;
}

// libdw takes an index only if it comes first, and otherwise searches the table itself.
void image_add_eh_frame(struct image *image, struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame_hdr");
	g_autoptr(GBytes) index = section_bytes(file, ".eh_frame_hdr");
	AUTO(table_clear) struct frame_section table = { .is_eh_frame = true };

	if (!read_table(&table, file, ".eh_frame"))
		return;
	if (index && leads_only_to_fdes(&table, index, section->header.sh_addr))
		image_add(image, ".eh_frame_hdr", section->header.sh_addr, TAKE(index));
	image_add(image, ".eh_frame", table.address, TAKE(table.bytes));
}

void image_add_debug_frame(struct image *image, struct elf_file *file)
{
	AUTO(table_clear) struct frame_section table = { 0 };

	if (read_table(&table, file, ".debug_frame"))
		image_add(image, ".debug_frame", table.address, TAKE(table.bytes));
}

void image_add_frame_bytes(struct image *image, uint64_t address, GBytes *bytes)
{
	AUTO(table_clear) struct frame_section table = { .is_eh_frame = true };

	if (take_table(&table, address, g_bytes_ref(bytes)))
		image_add(image, ".eh_frame", address, TAKE(table.bytes));
}
