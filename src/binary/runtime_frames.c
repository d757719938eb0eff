#include "binary/runtime_frames.h"

#include "binary/pool.h"

enum {
	MOST_FUNCTIONS = 1 << 20
};

struct binary *binaries_of_runtime(struct binaries *pool, uint64_t address)
{
	static const char *const names[RUNTIME_MOST_LANGUAGES] = {
		[LANGUAGE_PYTHON] = "[python]", [LANGUAGE_JAVA] = "[java]"
	};
	const char *name = names[(address >> RUNTIME_LANGUAGE_SHIFT) % RUNTIME_MOST_LANGUAGES];

	return binaries_get(pool, &(struct binary_identity){ BINARY_RUNTIME, name ?: "[runtime]" });
}

uint64_t binaries_add_function(struct binaries *pool, enum language language,
			       const struct runtime_function *function)
{
	uint64_t first = RUNTIME_ADDRESSES + ((uint64_t)language << RUNTIME_LANGUAGE_SHIFT);
	struct binary *binary = binaries_of_runtime(pool, first);
	g_autofree char *name = function->origin ?
					g_strdup_printf("%s%c%s", function->name,
							CODE_NAME_ORIGIN_MARK, function->origin) :
					g_strdup(function->name);
	LOCK_GUARD(&binary->lock);

	if (binary->functions.count >= MOST_FUNCTIONS)
		return 0;
	struct runtime_source key = {
		g_string_chunk_insert_const(binary->strings, name),
		function->file ? g_string_chunk_insert_const(binary->strings, function->file) : NULL
	};

	return first + ((uint64_t)set_intern(&binary->functions, &key) << RUNTIME_LINE_BITS);
}

void runtime_find(const struct binary *binary, uint64_t address, struct symbol_match *ret)
{
	const uint64_t size = 1 << RUNTIME_LINE_BITS;
	uint64_t id = address % (UINT64_C(1) << RUNTIME_LANGUAGE_SHIFT) / size;

	if (id >= binary->functions.count)
		return;
	const struct runtime_source *function = &binary->functions.items[id];

	ret->name = function->name;
	ret->start = address - address % size;
	ret->size = size;
	ret->frames[0] = (struct source_frame){ .file = function->file,
						.line = (uint32_t)(address % size / 2) };
	ret->frame_count = function->file != NULL;
}
