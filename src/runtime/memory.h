// Another process's memory. Reading it neither stops nor signals the process, so what is read may
// be changing, or made up.
#pragma once

#include "base/macros.h"

struct memory {
	int32_t pid;
	// In place of the process, for tests.
	bool (*read)(const struct memory *memory, uint64_t address, void *buffer, size_t size);
	const void *context;
};

// All or nothing; errno says why.
bool memory_read(const struct memory *memory, uint64_t address, void *buffer, size_t size);
// An unsigned number of up to 8 bytes; 0 if it cannot be read.
uint64_t memory_number(const struct memory *memory, uint64_t address, size_t size);
// NULL if it cannot be read, or is over `most` bytes.
GBytes *memory_bytes(const struct memory *memory, uint64_t address, uint64_t size, size_t most);
// Up to 127 bytes of a C string, for g_free(); NULL if it cannot be read.
char *memory_string(const struct memory *memory, uint64_t address);

// MIN() would read it twice, and it may change in between.
static inline uint64_t memory_count(const struct memory *memory, uint64_t address, size_t size,
				    uint64_t most)
{
	uint64_t count = memory_number(memory, address, size);

	return MIN(count, most);
}

static inline uint64_t memory_word(const struct memory *memory, uint64_t address)
{
	return memory_number(memory, address, sizeof(uint64_t));
}
