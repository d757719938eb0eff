// What unwinding needs to know about an architecture. Registers go by their DWARF numbers.
#pragma once

#include "base/macros.h"
#include "perfdata/architecture.h"

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

enum {
	MOST_REGISTERS = 33,
	WORD_SIZE = 8, // Where only 64-bit code is meant.
	// The caller's frame pointer and then the return address, where the frame pointer points.
	FRAME_RECORD_SIZE = 2 * WORD_SIZE,
};

struct abi {
	unsigned int elf_machine;
	uint8_t word_size;
	uint8_t register_count;
	uint8_t sp, fp, pc;
	uint8_t link; // Where a call leaves the return address; `pc` if it goes on the stack.
	uint64_t callee_saved;
	uint64_t address_mask;		    // Clears the signature from a return address.
	uint8_t sample_bit[MOST_REGISTERS]; // Each register's bit in a sample's mask.

	// Where the kernel's signal frame keeps the registers: an offset from the stack pointer,
	// and from there each one's place in words.
	uint16_t signal_context;
	uint8_t signal_slot[MOST_REGISTERS];
};

// Of a task with registers of this PERF_SAMPLE_REGS_ABI; NULL if there is none.
const struct abi *abi_of(const struct architecture *architecture, uint64_t register_abi);

static inline bool abi_has_link_register(const struct abi *abi)
{
	return abi->link != abi->pc;
}
