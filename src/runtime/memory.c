#include "runtime/memory.h"

#include <sys/uio.h>

enum {
	PAGE = 4096,
	LONGEST_STRING = 127,
};

bool memory_read(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	if (memory->read)
		return memory->read(memory, address, buffer, size);
	return process_vm_readv(memory->pid, &(struct iovec){ buffer, size }, 1,
				&(struct iovec){ GSIZE_TO_POINTER(address), size }, 1,
				0) == (ssize_t)size;
}

uint64_t memory_number(const struct memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return memory_read(memory, address, &number, MIN(size, sizeof(number))) ? number : 0;
}

GBytes *memory_bytes(const struct memory *memory, uint64_t address, uint64_t size, size_t most)
{
	g_autofree void *bytes = size <= most ? g_malloc(size + 1) : NULL;

	return bytes && memory_read(memory, address, bytes, size) ?
		       g_bytes_new_take(TAKE(bytes), size) :
		       NULL;
}

char *memory_string(const struct memory *memory, uint64_t address)
{
	char text[LONGEST_STRING + 1] = "";
	size_t in_page = MIN(PAGE - address % PAGE, LONGEST_STRING);

	if (!address || !memory_read(memory, address, text, in_page))
		return NULL;
	if (strlen(text) == in_page)
		memory_read(memory, address + in_page, text + in_page, LONGEST_STRING - in_page);
	return g_strdup(text);
}
