// A process whose memory changes as it is read: each read takes the next bytes of the input.
#pragma once

#include "base/cursor.h"
#include "runtime/memory.h"

static bool read_next(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
	struct cursor *in = (struct cursor *)memory->context;
	uint8_t given;

	// A byte says how much of the read comes from the input; the rest is zero.
	if (!cursor_u8(in, &given) || given > cursor_left(in))
		return false;
	memset(buffer, 0, size);
	memcpy(buffer, in->pos, MIN(given, size));
	in->pos += given;
	return true;
}

static struct memory changing_memory(struct cursor *in)
{
	return (struct memory){ .pid = 1, .read = read_next, .context = in };
}
