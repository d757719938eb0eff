// HotSpot's tables, code cache, compiled methods and line tables. An input starts with a stack.
#include "changing_memory.h"
#include "runtime/hotspot/jvm.h"
#include "unwind/frame.h"

enum {
	STACK_BYTES = 128,
	CACHE_BYTES = 256,
	RBP = 6,
	RSP = 7,
	RIP = 16,
};

// The JVM states its own layout, so that is untrusted too.
static bool take_layout(struct jvm *jvm, struct cursor *in)
{
	uint64_t *fields = (uint64_t *)&jvm->layout;
	uint8_t value;

	for (size_t i = 0; i < sizeof(jvm->layout) / sizeof(*fields); i++) {
		if (!cursor_u8(in, &value))
			return false;
		fields[i] = value == UINT8_MAX ? ABSENT : value;
	}
	return true;
}

static void walk(struct jvm *jvm, const uint8_t *bytes)
{
	const struct stack_copy stack = { bytes, CACHE_BYTES, STACK_BYTES, WORD_SIZE };
	struct frame frame = { UINT64_MAX, true };
	uint64_t names[8];

	frame.registers[RIP] = bytes[0];
	frame.registers[RSP] = stack.start;
	frame.registers[RBP] = stack.start + bytes[1];
	for (int depth = 0; depth < 4; depth++) {
		struct generated_step step = { &(struct space){ 0 }, &stack, &frame, names,
					       ARRAY_LEN(names) };

		if (jvm_step(jvm, &step) > ARRAY_LEN(names))
			abort();
		if (!step.has_caller)
			break;
		frame = step.caller;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const unsigned int versions[] = { 11, 17, 21, 25 };
	static const uint64_t symbols[16];
	struct cursor in = cursor_of(data, size), stack;
	struct binaries *pool;
	struct jvm jvm;

	if (binaries_create(&(struct binaries_options){ 0 }, &pool))
		abort();
	jvm_init(&jvm, changing_memory(&in), pool);
	if (cursor_slice(&in, STACK_BYTES, &stack) && take_layout(&jvm, &in)) {
		jvm.major = versions[stack.pos[2] % ARRAY_LEN(versions)];
		jvm.cache_end = CACHE_BYTES;
		walk(&jvm, stack.pos);
		const struct java_method *method = jvm_method(&jvm, WORD_SIZE);

		if (method)
			java_line_address(&jvm, method, stack.pos[3]);
		jvm_flag_is_set(&jvm, "DebugNonSafepoints");
		jvm_read_tables(&jvm, symbols);
	}
	jvm_clear(&jvm);
	binaries_destroy(pool);
	return 0;
}
