// A typed growable array. A zeroed one is empty. Growing moves the items.
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "base/macros.h"

#define VEC(...)                        \
	struct {                        \
		__VA_ARGS__ *items;     \
		size_t count, capacity; \
	}

typedef VEC(int) fd_list;
typedef VEC(pid_t) pid_list;
typedef VEC(double) double_list;

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

// g_realloc_n(), for arrays that can grow to many megabytes.
void *large_realloc(void *items, size_t count, size_t item_size);

// Makes room for this many more items.
#define vec_reserve(vec, more)                                                                    \
	do {                                                                                      \
		size_t needed_ = (vec)->count + (more);                                           \
		if (G_UNLIKELY(needed_ > (vec)->capacity || !(vec)->items)) {                     \
			(vec)->capacity = MAX(needed_, (vec)->capacity * 3 / 2 + 4);              \
			(vec)->items =                                                            \
				large_realloc((vec)->items, (vec)->capacity, vec_item_size(vec)); \
		}                                                                                 \
	} while (0)

#define vec_push(vec, ...)                                       \
	do {                                                     \
		__typeof__(*(vec)->items) item_ = (__VA_ARGS__); \
		vec_reserve(vec, 1);                             \
		(vec)->items[(vec)->count++] = item_;            \
	} while (0)

// Adds zeroed items until there are at least this many.
#define vec_extend_to(vec, total)                                             \
	do {                                                                  \
		size_t total_ = (total);                                      \
		if (total_ > (vec)->count) {                                  \
			vec_reserve(vec, total_ - (vec)->count);              \
			memset((vec)->items + (vec)->count, 0,                \
			       (total_ - (vec)->count) * vec_item_size(vec)); \
			(vec)->count = total_;                                \
		}                                                             \
	} while (0)

#define vec_remove_first(vec, number)                                 \
	do {                                                          \
		size_t number_ = (number);                            \
		(vec)->count -= number_;                              \
		if (number_)                                          \
			memmove((vec)->items, (vec)->items + number_, \
				(vec)->count * vec_item_size(vec));   \
	} while (0)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

// item points at each element in turn.
#define vec_for_each(item, vec)                              \
	for (__typeof__(*(vec)->items) *item = (vec)->items; \
	     (vec)->count && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare)                                                          \
	do {                                                                            \
		if ((vec)->count > 1)                                                   \
			qsort((vec)->items, (vec)->count, vec_item_size(vec), compare); \
	} while (0)

// The C library's sort is not promised to keep equal items in their order.
void sort_stable(void *items, size_t count, size_t item_size, GCompareFunc compare);

#define vec_sort_stable(vec, compare) \
	sort_stable((vec)->items, (vec)->count, vec_item_size(vec), compare)

// For AUTO(), on any vector.
void vec_clear(void *vec);

#define vec_free(vec)                               \
	do {                                        \
		g_free((vec)->items);               \
		(vec)->items = NULL;                \
		(vec)->count = (vec)->capacity = 0; \
	} while (0)
