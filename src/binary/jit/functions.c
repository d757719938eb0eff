#include "binary/jit/functions.h"

enum {
	MAX_NAME = 4096,
	MAX_OVERLAP = 65536, // An address that more functions have had gets no name.
	MAX_REMEMBERED = 1 << 22,
};

static void forget_histories(struct jit_functions *functions)
{
	g_clear_pointer(&functions->histories, g_hash_table_unref);
	functions->remembered = 0;
}

void jit_functions_clear(struct jit_functions *functions)
{
	forget_histories(functions);
	vec_free(&functions->all);
	vec_free(&functions->lines);
	g_clear_pointer(&functions->frame_tables, g_hash_table_unref);
	g_clear_pointer(&functions->strings, g_string_chunk_free);
	range_index_clear(&functions->index);
	*functions = (struct jit_functions){ 0 };
}

const char *jit_functions_string(struct jit_functions *functions, struct cursor text)
{
	if (!functions->strings)
		functions->strings = g_string_chunk_new(4096);
	return g_string_chunk_insert_len(functions->strings, (const char *)text.pos,
					 (gssize)MIN(cursor_left(&text), MAX_NAME));
}

void jit_functions_add(struct jit_functions *functions, struct jit_function function)
{
	if (function.start + function.size > function.start && function.name[0] &&
	    functions->all.count < JIT_MAX_FUNCTIONS)
		vec_push(&functions->all, function);
}

static void update_index(struct jit_functions *functions)
{
	struct range_index *index = &functions->index;
	uint64_t reach = 0;

	if (functions->indexed == functions->all.count)
		return;
	forget_histories(functions);
	for (; functions->indexed < functions->all.count; functions->indexed++) {
		const struct jit_function *function = &functions->all.items[functions->indexed];

		range_index_add(index,
				(struct range){ function->start, function->start + function->size,
						.value = functions->indexed });
	}
	range_index_finish(index);
	for (size_t i = 0; i < index->count && !functions->varies; i++) {
		functions->varies = index->ranges[i].start < reach;
		reach = index->ranges[i].end;
	}
}

bool jit_functions_vary(struct jit_functions *functions)
{
	update_index(functions);
	return functions->varies;
}

static int compare_announcements(const void *left, const void *right)
{
	const struct jit_function *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(a->time, b->time) ?: COMPARE(a, b);
}

static GPtrArray *collect_history(struct jit_functions *functions, uint64_t address)
{
	GPtrArray *history = g_ptr_array_new();
	const struct range *range = NULL;
	guint kept = 0;

	while (history->len <= MAX_OVERLAP &&
	       (range = range_index_find(&functions->index, address, range)))
		g_ptr_array_add(history, &functions->all.items[range->value]);
	functions->remembered += history->len + 1;
	if (history->len > MAX_OVERLAP)
		g_ptr_array_set_size(history, 0);
	g_ptr_array_sort(history, compare_announcements);
	for (guint i = 0; i < history->len; i++) {
		const struct jit_function *const *from = (const void *)&history->pdata[i];

		if (i + 1 == history->len || from[1]->time != from[0]->time)
			history->pdata[kept++] = history->pdata[i];
	}
	g_ptr_array_set_size(history, (gint)kept);
	return history;
}

static const GPtrArray *history_of(struct jit_functions *functions, uint64_t address)
{
	update_index(functions);
	if (functions->remembered > MAX_REMEMBERED)
		forget_histories(functions);
	if (!functions->histories)
		functions->histories =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

	GPtrArray *history = g_hash_table_lookup(functions->histories, GSIZE_TO_POINTER(address));
	if (!history) {
		history = collect_history(functions, address);
		g_hash_table_insert(functions->histories, GSIZE_TO_POINTER(address), history);
	}
	return history;
}

struct jit_history jit_functions_from(struct jit_functions *functions, uint64_t address,
				      uint64_t time)
{
	const GPtrArray *history = history_of(functions, address);
	const struct jit_function *const *all = (const void *)history->pdata;
	size_t low = 0;

	for (size_t high = history->len; low + 1 < high;) {
		size_t middle = low + (high - low) / 2;

		if (all[middle]->time <= time)
			low = middle;
		else
			high = middle;
	}
	return history->len ? (struct jit_history){ all + low, history->len - low } :
			      (struct jit_history){ 0 };
}

void jit_functions_find(struct jit_functions *functions, uint64_t address, uint64_t time,
			struct symbol_match *ret)
{
	struct jit_history history = jit_functions_from(functions, address, time);
	uint32_t low = 0;

	if (!history.count)
		return;

	const struct jit_function *function = history.functions[0];
	ret->name = function->name;
	ret->start = function->start;
	ret->size = function->size;
	for (uint32_t high = function->line_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (functions->lines.items[function->first_line + middle].offset <=
		    address - function->start)
			low = middle + 1;
		else
			high = middle;
	}
	if (function->line_count) {
		const struct jit_line *line =
			&functions->lines.items[function->first_line + (low ? low - 1 : 0)];

		ret->frames[ret->frame_count++] =
			(struct source_frame){ NULL, line->file, line->line };
	}
}
