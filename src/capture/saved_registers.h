// A task's user registers as the kernel saves them on entry, in struct pt_regs.
#pragma once

#include <stdint.h>

enum {
	MOST_SAMPLED_REGISTERS = 64
};

// The register that has this bit in perf's masks.
static inline uint64_t saved_register(const uint64_t *saved, int bit)
{
#ifdef __x86_64__
	static const uint8_t places[MOST_SAMPLED_REGISTERS] = { 10, 5,	11, 12, 13, 14,	      4,
								19, 16, 18, 17, 20, [16] = 9, 8,
								7,  6,	3,  2,	1,  0 };

	return saved[places[bit]];
#else
	return saved[bit];
#endif
}
