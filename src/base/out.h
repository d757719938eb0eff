// Buffered output with fast numbers, to a descriptor or to memory. The first write error is kept
// and later output is discarded, so callers check once, at out_flush() or out_close().
#pragma once

#include <string.h>

#include "base/output_file.h"

struct out {
	char *data;
	size_t size, capacity;	  // Of what has not been written yet; in memory, of everything.
	int fd;			  // -1 in memory.
	struct output_file *file; // Owned; NULL unless out_open() made it.
	int errnum;
};

#define OUT_MEMORY ((struct out){ .fd = -1 })
#define OUT_DESCRIPTOR(descriptor) ((struct out){ .fd = (descriptor) })

// To an OUTPUT_RESULT, which out_close() publishes. See output_file_open().
struct error *out_open(const char *path, const char *const *inputs, struct out *ret);
// The error has errnum EPIPE when the reader went away.
struct error *out_flush(struct out *out);
// Flushes and frees.
struct error *out_close(struct out *out);
// Frees without flushing; suits AUTO, also after out_close().
void out_discard(struct out *out);

void out_make_room(struct out *out, size_t size);

static inline void out_bytes(struct out *out, const void *bytes, size_t size)
{
	if (G_UNLIKELY(size >= out->capacity - out->size))
		out_make_room(out, size);
	if (size)
		memcpy(out->data + out->size, bytes, size);
	out->size += size;
}

static inline void out_char(struct out *out, char c)
{
	out_bytes(out, &c, 1);
}

static inline void out_text(struct out *out, const char *text)
{
	out_bytes(out, text, strlen(text));
}

static inline void out_leb128(struct out *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		out_char(out, (char)(value | 0x80));
	out_char(out, (char)value);
}

void out_printf(struct out *out, const char *format, ...) PRINTF_LIKE(2, 3);
// Nothing for a count below 1.
void out_repeat(struct out *out, char c, int count);

// A positive width aligns right with spaces and a negative one left, as in printf.
void out_decimal(struct out *out, uint64_t value, int width);
void out_hex(struct out *out, uint64_t value, int width);
// The width is in terminal columns. Longer text is written whole.
void out_padded(struct out *out, const char *text, int width);
