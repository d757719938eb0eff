// CPython's threads, frames, code objects and line tables.
#include "changing_memory.h"
#include "runtime/python/stacks.h"

static struct python_layout layout_of(uint8_t choice)
{
	return (struct python_layout){ .minor = 9 + choice % 6,
				       .cframe_frame = choice & 8 ? PYTHON_ABSENT : 0,
				       .frame_code = 8,
				       .frame_instruction = 16,
				       .frame_role = 24,
				       .frame_size = 32,
				       .frame_locals = 40,
				       .code_name = 16,
				       .code_file = 24,
				       .code_lines = 32,
				       .code_first_line = 40,
				       .code_size = 48,
				       .ascii_size = 40 };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct interpreter_code interpreter = { 0x1000, 0x3000, 0x2000, 0x100 };
	const uint64_t native[] = { PERF_CONTEXT_USER, 0x2010, 0x1010, 0x2020, 0x5000 };
	struct python_process process = { 0x1000, 1, layout_of((uint8_t)size) };
	struct cursor in = cursor_of(data, size);
	struct memory memory = changing_memory(&in);
	struct python_stacks stacks;
	struct binaries *pool;
	python_chain room = { 0 };

	if (binaries_create(&(struct binaries_options){ 0 }, &pool))
		abort();
	python_stacks_init(&stacks, pool);
	struct python_poll *poll = python_poll_take(&stacks, &memory, &process, 1);

	for (guint i = 0; poll && i < poll->threads->len; i++) {
		struct perf_sample sample = { .chain = native, .chain_count = ARRAY_LEN(native) };

		python_stacks_merge(&stacks, poll->threads->pdata[i], &interpreter, &sample, &room);
		if (sample.chain_count < ARRAY_LEN(native))
			abort();
	}
	g_clear_pointer(&poll, python_poll_destroy);
	vec_free(&room);
	python_stacks_clear(&stacks);
	binaries_destroy(pool);
	return 0;
}
