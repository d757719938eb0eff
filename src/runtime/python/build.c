#include "runtime/python/build.h"

#include "base/macros.h"
#include "binary/code.h"

enum {
	FIRST_MINOR = 9,
	FIRST_WITH_OFFSETS = 13,
	LAST_MINOR = 14,
};

// From each version's own headers, on 64-bit machines. These do not change within a version.
// clang-format off
static const struct python_layout layouts[] = {
	{ .minor = 9, .runtime_interpreter = 40, .interpreter_threads = 8,
	  .thread_next = 8, .thread_id = 176, .thread_frame = 24, .cframe_frame = PYTHON_ABSENT,
	  .frame_previous = 24, .frame_code = 32, .frame_instruction = 104, .frame_locals = 360,
	  .code_name = 112, .code_file = 104, .code_lines = 120, .code_first_line = 40, .ascii_size = 48 },
	{ .minor = 10, .runtime_interpreter = 40, .interpreter_threads = 8,
	  .thread_next = 8, .thread_id = 176, .thread_frame = 24, .cframe_frame = PYTHON_ABSENT,
	  .frame_previous = 24, .frame_code = 32, .frame_instruction = 96, .frame_locals = 352,
	  .code_name = 112, .code_file = 104, .code_lines = 120, .code_first_line = 40, .ascii_size = 48 },
	{ .minor = 11, .runtime_interpreter = 48, .interpreter_threads = 16,
	  .thread_next = 8, .thread_id = 152, .thread_frame = 56, .cframe_frame = 8,
	  .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_role = 68,
	  .code_name = 128, .code_file = 112, .code_lines = 136, .code_first_line = 72,
	  .code_instructions = 184, .ascii_size = 48 },
	{ .minor = 12, .runtime_interpreter = 48, .interpreter_threads = 72,
	  .thread_next = 8, .thread_id = 136, .thread_frame = 56, .cframe_frame = 0,
	  .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_role = 70,
	  .code_name = 128, .code_file = 112, .code_lines = 136, .code_first_line = 68,
	  .code_instructions = 192, .ascii_size = 40 },
};

// From 3.13 on, the runtime begins with a table of its offsets. These are their places in that.
#define FROM(field, in_13, in_14) \
	{ offsetof(struct python_layout, field), sizeof(layouts->field), { (in_13) / 8, (in_14) / 8 } }

static const struct {
	size_t offset, size;
	size_t places[LAST_MINOR - FIRST_WITH_OFFSETS + 1];
} published[] = {
	FROM(runtime_interpreter, 40, 40),	FROM(interpreter_threads, 72, 72),
	FROM(thread_next, 168, 192),		FROM(thread_id, 192, 216),
	FROM(thread_frame, 184, 208),		FROM(frame_previous, 232, 256),
	FROM(frame_code, 240, 264),		FROM(frame_instruction, 248, 272),
	FROM(frame_role, 264, 288),		FROM(code_name, 296, 336),
	FROM(code_file, 280, 320),		FROM(code_lines, 304, 344),
	FROM(code_first_line, 312, 352),	FROM(code_instructions, 344, 384),
	FROM(ascii_size, 560, 640),
};
// clang-format on

static bool read_published(struct binary *binary, uint64_t runtime, struct python_layout *layout)
{
	uint64_t table[81];

	// Its second word is the version, and its third is set in a build without the global lock.
	if (!binary_read_data(binary, runtime, table, sizeof(table)) ||
	    memcmp(table, "xdebugpy", 8) != 0 || table[1] >> 16 != 0x300U + layout->minor ||
	    (table[1] & 0xf0) < 0xc0 || table[2])
		return false;
	for (size_t i = 0; i < ARRAY_LEN(published); i++) {
		uint64_t value = table[published[i].places[layout->minor - FIRST_WITH_OFFSETS]];

		if (value + 16 >= UINT64_C(1) << 8 * published[i].size)
			return false;
		memcpy((char *)layout + published[i].offset, &value, published[i].size);
	}
	layout->runtime_interpreter += sizeof(uint64_t); // The main one follows the newest.
	layout->cframe_frame = PYTHON_ABSENT;
	return true;
}

bool python_may_be_in(struct binary *binary)
{
	const char *name = binary_short_name(binary);

	return g_str_has_prefix(name, "python") || g_str_has_prefix(name, "libpython") ||
	       binary_has_section(binary, ".PyRuntime");
}

static uint8_t end_of(uint8_t a, uint8_t b, uint8_t c, uint8_t d)
{
	return (uint8_t)((MAX(MAX(a, b), MAX(c, d)) & ~7) + 8);
}

struct python_build python_build_of(struct binary *binary)
{
	enum {
		RUNTIME,
		CODE_TYPE,
		EVALUATOR,
		VERSION,
		SINCE_3_10,
		SINCE_3_9
	};
	struct exported_symbol symbols[] = {
		{ "_PyRuntime" }, { "PyCode_Type" }, { "_PyEval_EvalFrameDefault" },
		{ "Py_Version" }, { "PyIter_Send" }, { "PyFrame_GetBack" }
	};

	binary_find_exports(binary, symbols, ARRAY_LEN(symbols));
	struct python_build build = { PYTHON_UNKNOWN,
				      { symbols[RUNTIME].address, symbols[CODE_TYPE].address },
				      symbols[EVALUATOR].address,
				      symbols[EVALUATOR].size };
	struct python_layout *layout = &build.at_link_time.layout;
	uint32_t version = symbols[SINCE_3_10].address ? 0x30a0000 :
			   symbols[SINCE_3_9].address  ? 0x3090000 :
							 0;

	if (!symbols[CODE_TYPE].address ||
	    (symbols[RUNTIME].address && !symbols[EVALUATOR].address))
		return (struct python_build){ PYTHON_NONE };
	if ((symbols[VERSION].address &&
	     !binary_read_data(binary, symbols[VERSION].address, &version, sizeof(version))) ||
	    version >> 16 < 0x300 + FIRST_MINOR || version >> 16 > 0x300 + LAST_MINOR ||
	    (binary_machine(binary) != EM_X86_64 && binary_machine(binary) != EM_AARCH64))
		return build;
	layout->minor = (uint8_t)(version >> 16);
	if (layout->minor < FIRST_WITH_OFFSETS)
		*layout = layouts[layout->minor - FIRST_MINOR];
	else if (!read_published(binary, symbols[RUNTIME].address, layout))
		return build;
	layout->frame_size = end_of(layout->frame_previous, layout->frame_code,
				    layout->frame_instruction, layout->frame_role);
	layout->code_size = end_of(layout->code_name, layout->code_file, layout->code_lines,
				   layout->code_first_line);
	build.kind = PYTHON_KNOWN;
	return build;
}
