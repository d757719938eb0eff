#include "base/out.h"

#include <stdio.h>

#include "base/io.h"
#include "base/text.h"

#define BUFFER_SIZE ((size_t)128 * 1024)
#define MOST_DIGITS 20

struct error *out_open(const char *path, const char *const *inputs, struct out *ret)
{
	struct output_file *file = NULL;
	struct error *err = output_file_open(path, OUTPUT_RESULT, inputs, &file);

	if (!err)
		*ret = (struct out){ .fd = output_file_fd(file), .file = file };
	return err;
}

static void drain(struct out *out)
{
	if (out->fd < 0)
		return;
	if (!out->errnum)
		out->errnum = write_all(out->fd, out->data, out->size);
	out->size = 0;
}

struct error *out_flush(struct out *out)
{
	drain(out);
	if (!out->errnum)
		return NULL;
	return error_os(out->errnum, "cannot write %s",
			out->file ? output_file_name(out->file) : "the output");
}

struct error *out_close(struct out *out)
{
	struct error *err = out_flush(out);

	if (!err && out->file)
		err = output_file_publish(out->file);
	out_discard(out);
	return err;
}

void out_discard(struct out *out)
{
	output_file_close(out->file);
	g_free(out->data);
	*out = OUT_MEMORY;
}

// Leaves a byte to spare, for the terminator that vsnprintf() writes.
void out_make_room(struct out *out, size_t size)
{
	drain(out);
	if (size < out->capacity - out->size)
		return;
	out->capacity = MAX(out->size + size + 1, out->fd < 0 ? out->capacity * 2 : BUFFER_SIZE);
	out->data = g_realloc(out->data, out->capacity);
}

void out_printf(struct out *out, const char *format, ...)
{
	for (size_t needed = 0;;) {
		va_list arguments;

		if (needed >= out->capacity - out->size)
			out_make_room(out, needed);
		size_t room = out->capacity - out->size;

		va_start(arguments, format);
		int length = g_vsnprintf(out->data + out->size, room, format, arguments);

		va_end(arguments);
		needed = (size_t)MAX(length, 0);
		if (needed < room) {
			out->size += needed;
			return;
		}
	}
}

void out_repeat(struct out *out, char c, int count)
{
	if (count < 1)
		return;
	if ((size_t)count >= out->capacity - out->size)
		out_make_room(out, (size_t)count);
	memset(out->data + out->size, c, (size_t)count);
	out->size += (size_t)count;
}

static void aligned(struct out *out, const char *text, size_t size, int columns, int width)
{
	out_repeat(out, ' ', width - columns);
	out_bytes(out, text, size);
	out_repeat(out, ' ', -width - columns);
}

ALWAYS_INLINE static inline void number(struct out *out, uint64_t value, unsigned int base,
					int width)
{
	char digits[MOST_DIGITS];
	int count = 0;

	do {
		digits[MOST_DIGITS - ++count] = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
	aligned(out, digits + MOST_DIGITS - count, (size_t)count, count, width);
}

void out_decimal(struct out *out, uint64_t value, int width)
{
	number(out, value, 10, width);
}

void out_hex(struct out *out, uint64_t value, int width)
{
	number(out, value, 16, width);
}

void out_padded(struct out *out, const char *text, int width)
{
	aligned(out, text, strlen(text), text_width(text), width);
}
