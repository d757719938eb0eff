#include "binary/jit/tail.h"

#include <unistd.h>

#include "binary/file/file_cache.h"

enum {
	BLOCK = 256 << 10,
	MAX_ENTRY = 64 << 20
};
#define MAX_FILE (UINT64_C(1) << 31)

bool tail_was_rewritten(const struct tail *tail)
{
	uint8_t now[TAIL_MARK_SIZE];

	return !read_exactly(tail->fd, tail->used - tail->mark_size, now, tail->mark_size) ||
	       memcmp(now, tail->mark, tail->mark_size) != 0;
}

void tail_rewind(struct tail *tail)
{
	*tail = (struct tail){ .fd = tail->fd };
}

void tail_read(struct tail *tail, tail_parser *parse, void *context)
{
	struct stat status;
	size_t wanted = BLOCK;

	if (tail->fd < 0 || fstat(tail->fd, &status) != 0)
		return;
	while (!tail->given_up && tail->used < (uint64_t)status.st_size) {
		size_t size = MIN(wanted, (uint64_t)status.st_size - tail->used);
		bool last = tail->used + size == (uint64_t)status.st_size;
		g_autofree uint8_t *bytes = g_malloc(size);

		if (!read_exactly(tail->fd, tail->used, bytes, size))
			return;

		size_t used = parse(cursor_of(bytes, size), last, context);
		if (used) {
			tail->used += used;
			tail->mark_size = MIN(used, TAIL_MARK_SIZE);
			memcpy(tail->mark, bytes + used - tail->mark_size, tail->mark_size);
		}
		if (last)
			return;
		wanted = used ? BLOCK : 4 * wanted;
		tail->given_up = wanted > MAX_ENTRY || tail->used > MAX_FILE;
	}
}

void tail_close(struct tail *tail)
{
	if (tail->fd >= 0)
		close(tail->fd);
	tail->fd = -1;
}
