// Perf maps and jitdump files, each offered in two pieces as while a runtime writes them.
#include "binary/jit/functions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void search_and_clear(struct jit_functions *functions)
{
	struct symbol_match found;

	for (size_t i = 0; i < MIN(functions->all.count, 64); i++) {
		const struct jit_function *function = &functions->all.items[i];
		uint64_t address = function->start + function->size / 2;

		symbol_match_reset(&found, address);
		jit_functions_find(functions, address, function->time, &found);
		if (!found.name || !found.name[0] || address - found.start >= found.size)
			abort();
	}
	jit_functions_clear(functions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct jit_functions functions = { 0 };
	struct jitdump dump = { 0 };
	struct jit_clock clock = { .convertible = true };

	if (!size)
		return 0;

	size_t used = perf_map_parse(&functions, cursor_of(data, size / 2), 1, false);
	jit_functions_vary(&functions);
	if (used + perf_map_parse(&functions, cursor_of(data + used, size - used), 2, true) != size)
		abort();
	search_and_clear(&functions);

	used = jitdump_parse(&dump, &functions, cursor_of(data, size / 2), clock);
	jit_functions_vary(&functions);
	jitdump_parse(&dump, &functions, cursor_of(data + used, size - used), clock);
	search_and_clear(&functions);
	jitdump_clear(&dump);
	return 0;
}
