// Outside bytes pass through this checked cursor. A read that does not fit returns false and
// leaves the position alone.
#pragma once

#include <string.h>

#include "base/macros.h"

struct cursor {
	const uint8_t *pos, *end;
};

static inline struct cursor cursor_of(const void *data, size_t size)
{
	const uint8_t *start = data;

	return (struct cursor){ start, start ? start + size : start };
}

// Accepts NULL.
static inline struct cursor cursor_of_bytes(GBytes *bytes)
{
	return bytes ? cursor_of(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) :
		       (struct cursor){ 0 };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->pos);
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
	if (size > cursor_left(cursor))
		return false;
	cursor->pos += size;
	return true;
}

// Points at count items in place. They may be unaligned.
static inline bool cursor_array(struct cursor *cursor, uint64_t count, size_t item_size,
				const void **ret)
{
	if (count > cursor_left(cursor) / item_size)
		return false;
	*ret = cursor->pos;
	cursor->pos += count * item_size;
	return true;
}

// Splits off the next size bytes as a cursor of their own.
static inline bool cursor_slice(struct cursor *cursor, uint64_t size, struct cursor *ret)
{
	if (size > cursor_left(cursor))
		return false;
	*ret = cursor_of(cursor->pos, size);
	cursor->pos += size;
	return true;
}

static inline bool cursor_copy(struct cursor *cursor, size_t size, void *ret)
{
	if (!cursor->pos || size > cursor_left(cursor))
		return !size;
	memcpy(ret, cursor->pos, size);
	cursor->pos += size;
	return true;
}

static inline bool cursor_u8(struct cursor *cursor, uint8_t *ret)
{
	return cursor_copy(cursor, sizeof(*ret), ret);
}

static inline bool cursor_u16(struct cursor *cursor, uint16_t *ret)
{
	return cursor_copy(cursor, sizeof(*ret), ret);
}

static inline bool cursor_u32(struct cursor *cursor, uint32_t *ret)
{
	return cursor_copy(cursor, sizeof(*ret), ret);
}

static inline bool cursor_u64(struct cursor *cursor, uint64_t *ret)
{
	return cursor_copy(cursor, sizeof(*ret), ret);
}

// An unsigned one; also skips a signed one.
static inline bool cursor_leb128(struct cursor *cursor, uint64_t *ret)
{
	uint64_t value = 0;

	for (size_t i = 0; i < cursor_left(cursor) && 7 * i < 64; i++) {
		value |= (uint64_t)(cursor->pos[i] & 0x7f) << 7 * i;
		if (!(cursor->pos[i] & 0x80)) {
			*ret = value;
			return cursor_skip(cursor, i + 1);
		}
	}
	return false;
}

// Points at a string whose terminator lies within the bytes that are left.
static inline bool cursor_string(struct cursor *cursor, const char **ret)
{
	const uint8_t *nul =
		cursor_left(cursor) ? memchr(cursor->pos, 0, cursor_left(cursor)) : NULL;

	if (!nul)
		return false;
	*ret = (const char *)cursor->pos;
	cursor->pos = nul + 1;
	return true;
}
