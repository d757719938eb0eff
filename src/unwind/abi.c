#include "unwind/abi.h"

#include <elf.h>
#include <linux/perf_event.h>

// In DWARF's order: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip.
static const struct abi x86_64 = {
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.register_count = 17,
	.sp = 7,
	.fp = 6,
	.pc = 16,
	.link = 16,
	.callee_saved = 0xf048, // rbx, rbp, r12 to r15
	.address_mask = UINT64_MAX,
	.sample_bit = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 },
	.signal_context = 40,
	.signal_slot = { 13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16 },
};

// eax, ecx, edx, ebx, esp, ebp, esi, edi, eip. Its signal trampolines have unwind tables.
static const struct abi x86_32 = {
	.elf_machine = EM_386,
	.word_size = 4,
	.register_count = 9,
	.sp = 4,
	.fp = 5,
	.pc = 8,
	.link = 8,
	.callee_saved = 0xe8, // ebx, ebp, esi, edi
	.address_mask = UINT32_MAX,
	.sample_bit = { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
};

#define EIGHT_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
#define ARM64_ORDER                                                              \
	{                                                                        \
		EIGHT_FROM(0), EIGHT_FROM(8), EIGHT_FROM(16), EIGHT_FROM(24), 32 \
	}

// x0 to x30, sp, pc.
static const struct abi arm64 = {
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.register_count = 33,
	.sp = 31,
	.fp = 29,
	.pc = 32,
	.link = 30,
	.callee_saved = 0x3ff80000, // x19 to x29
	.address_mask = (UINT64_C(1) << 48) - 1,
	.sample_bit = ARM64_ORDER,
	.signal_context = 312,
	.signal_slot = ARM64_ORDER,
};

const struct abi *abi_of(const struct architecture *architecture, uint64_t register_abi)
{
	bool narrow = register_abi == PERF_SAMPLE_REGS_ABI_32;

	switch (architecture->id) {
	case ARCH_X86_64:
		return narrow ? &x86_32 : &x86_64;
	case ARCH_ARM64:
		return narrow ? NULL : &arm64;
	default:
		return NULL;
	}
}
