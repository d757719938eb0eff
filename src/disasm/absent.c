// Takes the place of disasm.c in a build without Capstone.
#include "disasm/disasm.h"

struct error *disassembler_create(unsigned int machine, enum disasm_syntax syntax,
				  struct disassembler **ret)
{
	return error_advise(error_new("this build has no disassembler"),
			    "install Capstone's development files, and build again");
}

void disassembler_destroy(struct disassembler *disassembler)
{
}

struct instruction disassemble(struct disassembler *disassembler, const uint8_t *code, size_t size,
			       uint64_t address)
{
	g_assert_not_reached();
}
