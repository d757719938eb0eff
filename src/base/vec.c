#include "base/vec.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE (2 << 20)

void *large_realloc(void *items, size_t count, size_t item_size)
{
	char *block = g_realloc_n(items, count, item_size);

	// Touching a large array page by page costs more than filling it. The advice covers the
	// allocator's whole mapping, because one that it splits can no longer grow in place.
	if (count * item_size >= HUGE_PAGE) {
		size_t skew = (uintptr_t)block % (size_t)getpagesize();

		madvise(block - skew, malloc_usable_size(block) + skew, MADV_HUGEPAGE);
	}
	return block;
}

static int call_compare(const void *left, const void *right, void *compare)
{
	return (*(GCompareFunc *)compare)(left, right);
}

void sort_stable(void *items, size_t count, size_t item_size, GCompareFunc compare)
{
	g_qsort_with_data(items, (int)count, item_size, call_compare, &compare);
}

void vec_clear(void *vec)
{
	void *items;

	memcpy(&items, vec, sizeof(items));
	g_free(items);
}
