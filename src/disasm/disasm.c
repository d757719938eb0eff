#include "disasm/disasm.h"

// Capstone 6 keeps the ARM64 names only on request.
#define CAPSTONE_AARCH64_COMPAT_HEADER
#include <capstone/capstone.h>
#include <elf.h>
#include <pthread.h>

struct dialect {
	unsigned int machine;
	cs_arch architecture;
	cs_mode mode;
	void (*classify)(const cs_insn *decoded, struct instruction *instruction);
	size_t (*unknown_size)(const uint8_t *code, size_t size);
};

struct disassembler {
	const struct dialect *dialect;
	csh handle;
	cs_insn *decoded;
};

static bool in_group(const cs_insn *decoded, uint8_t group)
{
	return memchr(decoded->detail->groups, group, decoded->detail->groups_count);
}

static bool is_branch(enum instruction_kind kind)
{
	return kind == INSTRUCTION_CONDITIONAL_JUMP || kind == INSTRUCTION_JUMP ||
	       kind == INSTRUCTION_CALL;
}

static enum instruction_kind x86_kind(const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_JMP:
	case X86_INS_LJMP:
		return INSTRUCTION_JUMP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return INSTRUCTION_CONDITIONAL_JUMP;
	case X86_INS_SYSCALL:
	case X86_INS_SYSENTER:
	case X86_INS_HLT:
	case X86_INS_UD2:
		return INSTRUCTION_TRAP;
	default:
		break;
	}
	if (in_group(decoded, CS_GRP_CALL))
		return INSTRUCTION_CALL;
	if (in_group(decoded, CS_GRP_RET) || in_group(decoded, CS_GRP_IRET))
		return INSTRUCTION_RETURN;
	if (in_group(decoded, CS_GRP_JUMP))
		return INSTRUCTION_CONDITIONAL_JUMP;
	if (in_group(decoded, CS_GRP_INT))
		return INSTRUCTION_TRAP;
	return g_str_has_prefix(decoded->mnemonic, "rep") ? INSTRUCTION_REPEATED :
							    INSTRUCTION_PLAIN;
}

static void classify_x86(const cs_insn *decoded, struct instruction *instruction)
{
	const cs_x86 *detail = &decoded->detail->x86;

	instruction->kind = x86_kind(decoded);
	for (size_t i = 0; i < detail->op_count; i++) {
		const cs_x86_op *operand = &detail->operands[i];

		if (operand->type == X86_OP_IMM && is_branch(instruction->kind) &&
		    detail->op_count == 1) {
			instruction->has_target = true;
			instruction->target = (uint64_t)operand->imm;
		} else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP) {
			instruction->has_reference = true;
			instruction->target =
				decoded->address + decoded->size + (uint64_t)operand->mem.disp;
		}
	}
}

// Whether a vector instruction of this opcode map ends in an immediate byte.
static bool has_immediate(unsigned int map, uint8_t opcode)
{
	return map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
					 (opcode >= 0xc4 && opcode <= 0xc6)));
}

// Capstone lacks many AVX-512 instructions, which the C library is full of. Their VEX and EVEX
// encodings tell their length, so that the instructions after them still come out right.
static size_t x86_64_unknown_size(const uint8_t *code, size_t size)
{
	size_t prefix = code[0] == 0x62 ? 4 : code[0] == 0xc4 ? 3 : code[0] == 0xc5 ? 2 : 0;
	size_t length = prefix + 2; // The opcode and ModRM.

	if (!prefix || size < length)
		return 1;
	unsigned int mod = code[prefix + 1] >> 6, base = code[prefix + 1] & 7;

	if (mod != 3 && base == 4) {
		if (size == length)
			return 1;
		base = code[length++] & 7;
	}
	length += mod == 1 ? 1 : mod == 2 || (mod == 0 && base == 5) ? 4 : 0;
	length += has_immediate(prefix == 2 ? 1 : code[1] & 7, code[prefix]);
	return length <= size ? length : 1;
}

static size_t one_byte(const uint8_t *code, size_t size)
{
	return 1;
}

// From the encoding, because Capstone's groups call BL a jump and leave out authenticated branches.
static enum instruction_kind arm64_kind(uint32_t word)
{
	static const struct {
		uint32_t mask, value;
		enum instruction_kind kind;
	} encodings[] = {
		{ 0xfc000000, 0x14000000, INSTRUCTION_JUMP },		  // B
		{ 0xfc000000, 0x94000000, INSTRUCTION_CALL },		  // BL
		{ 0xff000000, 0x54000000, INSTRUCTION_CONDITIONAL_JUMP }, // B.cond
		{ 0x7c000000, 0x34000000, INSTRUCTION_CONDITIONAL_JUMP }, // CBZ, CBNZ, TBZ, TBNZ
		{ 0xfee00000, 0xd6000000, INSTRUCTION_JUMP },		  // BR
		{ 0xfee00000, 0xd6200000, INSTRUCTION_CALL },		  // BLR
		{ 0xffe00000, 0xd6400000, INSTRUCTION_RETURN },		  // RET
		{ 0xffe00000, 0xd6800000, INSTRUCTION_RETURN },		  // ERET
		{ 0xff000000, 0xd4000000, INSTRUCTION_TRAP },		  // SVC, BRK
	};

	for (size_t i = 0; i < ARRAY_LEN(encodings); i++)
		if ((word & encodings[i].mask) == encodings[i].value)
			return encodings[i].kind;
	return INSTRUCTION_PLAIN;
}

static void classify_arm64(const cs_insn *decoded, struct instruction *instruction)
{
	const cs_arm64 *detail = &decoded->detail->arm64;
	uint32_t word;

	memcpy(&word, decoded->bytes, sizeof(word));
	instruction->kind = arm64_kind(GUINT32_FROM_LE(word));
	if (!detail->op_count || detail->operands[detail->op_count - 1].type != ARM64_OP_IMM)
		return;
	instruction->has_target = is_branch(instruction->kind);
	instruction->has_reference = decoded->id == ARM64_INS_ADR;
	if (instruction->has_target || instruction->has_reference)
		instruction->target = (uint64_t)detail->operands[detail->op_count - 1].imm;
}

static size_t one_word(const uint8_t *code, size_t size)
{
	return MIN(size, sizeof(uint32_t));
}

static const struct dialect dialects[] = {
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64, classify_x86, x86_64_unknown_size },
	{ EM_386, CS_ARCH_X86, CS_MODE_32, classify_x86, one_byte },
	{ EM_AARCH64, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, classify_arm64, one_word },
};

// Capstone sorts one of its x86 tables in place on first use, without a lock.
static void settle_capstone(void)
{
	static const uint8_t add_to_al[] = { 0x04, 0x01 };
	cs_insn *decoded = NULL;
	csh handle;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle))
		return;
	size_t count = cs_disasm(handle, add_to_al, sizeof(add_to_al), 0, 1, &decoded);

	cs_free(decoded, count);
	cs_close(&handle);
}

struct error *disassembler_create(unsigned int machine, enum disasm_syntax syntax,
				  struct disassembler **ret)
{
	static pthread_once_t settled = PTHREAD_ONCE_INIT;
	const struct dialect *dialect = dialects;
	csh handle;

	while (dialect->machine != machine)
		if (++dialect == dialects + ARRAY_LEN(dialects))
			return error_new("cannot disassemble ELF machine %u, only x86 and arm64",
					 machine);
	pthread_once(&settled, settle_capstone);

	cs_err failure = cs_open(dialect->architecture, dialect->mode, &handle);

	if (failure)
		return error_new("start Capstone: %s", cs_strerror(failure));
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (dialect->architecture == CS_ARCH_X86 && syntax == SYNTAX_ATT)
		cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	*ret = g_new(struct disassembler, 1);
	**ret = (struct disassembler){ dialect, handle, cs_malloc(handle) };
	return NULL;
}

void disassembler_destroy(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	cs_free(disassembler->decoded, 1);
	cs_close(&disassembler->handle);
	g_free(disassembler);
}

struct instruction disassemble(struct disassembler *disassembler, const uint8_t *code, size_t size,
			       uint64_t address)
{
	struct instruction instruction = { address, .kind = INSTRUCTION_INVALID,
					   .mnemonic = "(bad)", .operands = "" };
	cs_insn *decoded = disassembler->decoded;

	if (!cs_disasm_iter(disassembler->handle, &code, &size, &address, decoded)) {
		instruction.size = (unsigned int)disassembler->dialect->unknown_size(code, size);
		return instruction;
	}
	instruction.size = decoded->size;
	instruction.mnemonic = decoded->mnemonic;
	instruction.operands = decoded->op_str;
	disassembler->dialect->classify(decoded, &instruction);
	return instruction;
}
