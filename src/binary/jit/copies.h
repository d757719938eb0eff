// Copies of a running process's generated code, to unwind by. They are taken when the code is
// mapped, since the process may be gone before its samples are unwound. They are never stored.
#pragma once

#include "base/vec.h"
#include "binary/identity.h"

#define CODE_COPY_MAX_SIZE (256 << 10)

// All zeros is empty.
struct code_copies {
	VEC(struct code_copy {
		uint64_t start;
		GBytes *bytes;
		bool writable, is_fresh;
	}) all;
	uint32_t pid;
	uint64_t spent;
};

// Copies the start of the mapping, in the place of what that overlaps.
void code_copies_take(struct code_copies *copies, const struct binary_identity *mapping);
// Takes writable memory once more: it is mapped first and filled afterwards.
void code_copies_renew(struct code_copies *copies);
// Returns how many bytes it had. Writable code may have changed since, so it must be asked for.
size_t code_copies_read(const struct code_copies *copies, uint64_t address, void *buffer,
			size_t size, bool even_writable);
void code_copies_clear(struct code_copies *copies);

// NULL unless all of it can be read.
GBytes *process_memory_copy(uint32_t pid, uint64_t address, size_t size);
