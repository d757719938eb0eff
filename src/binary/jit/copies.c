#include "binary/jit/copies.h"

#include <sys/uio.h>

// A runtime that changes its protections all the time soon passes this, and is then left alone.
#define MOST_BYTES_READ (8 << 20)

GBytes *process_memory_copy(uint32_t pid, uint64_t address, size_t size)
{
	g_autofree void *bytes = g_malloc(size);
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's.
	struct iovec here = { bytes, size }, there = { (void *)address, size };

	if (process_vm_readv((pid_t)pid, &here, 1, &there, 1, 0) != (ssize_t)size)
		return NULL;
	return g_bytes_new_take(TAKE(bytes), size);
}

static void drop_overlapping(struct code_copies *copies, uint64_t start, uint64_t size)
{
	for (size_t i = copies->all.count; i--;) {
		struct code_copy *copy = &copies->all.items[i];

		if (copy->start - start < size ||
		    start - copy->start < g_bytes_get_size(copy->bytes)) {
			g_bytes_unref(copy->bytes);
			*copy = copies->all.items[--copies->all.count];
		}
	}
}

void code_copies_take(struct code_copies *copies, const struct binary_identity *mapping)
{
	size_t size = MIN(mapping->size, CODE_COPY_MAX_SIZE);
	bool affordable = copies->spent + size <= MOST_BYTES_READ;
	GBytes *bytes = affordable ? process_memory_copy(mapping->pid, mapping->start, size) : NULL;

	// The record comes twice, and the process may have ended in between.
	if (bytes || !affordable)
		drop_overlapping(copies, mapping->start, mapping->size);
	if (!bytes)
		return;
	copies->pid = mapping->pid;
	copies->spent += size;
	vec_push(&copies->all,
		 (struct code_copy){ mapping->start, bytes, mapping->writable, true });
}

void code_copies_renew(struct code_copies *copies)
{
	vec_for_each(copy, &copies->all) {
		GBytes *bytes = copy->writable && copy->is_fresh ?
					process_memory_copy(copies->pid, copy->start,
							    g_bytes_get_size(copy->bytes)) :
					NULL;

		copy->is_fresh = false;
		if (bytes) {
			g_bytes_unref(copy->bytes);
			copy->bytes = bytes;
		}
	}
}

size_t code_copies_read(const struct code_copies *copies, uint64_t address, void *buffer,
			size_t size, bool even_writable)
{
	vec_for_each(copy, &copies->all) {
		size_t whole;
		const uint8_t *bytes = g_bytes_get_data(copy->bytes, &whole);

		if (address - copy->start < whole && (even_writable || !copy->writable)) {
			size = MIN(size, whole - (address - copy->start));
			memcpy(buffer, bytes + (address - copy->start), size);
			return size;
		}
	}
	return 0;
}

void code_copies_clear(struct code_copies *copies)
{
	vec_for_each(copy, &copies->all)
		g_bytes_unref(copy->bytes);
	vec_free(&copies->all);
	copies->spent = 0;
}
