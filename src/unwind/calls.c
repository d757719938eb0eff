#include "unwind/calls.h"

#include "binary/code.h"
#include "unwind/cfi.h"

enum {
	LARGEST_FUNCTION = 16 << 10, // A larger one is not read, and may lead anywhere.
	PROLOGUE_SIZE = 64,
	MOST_TAIL_CALLS = 32,
	LONGEST_X86_CALL = 7,
};

void calls_clear(struct calls *calls)
{
	set_free(&calls->functions);
	vec_free(&calls->exits);
	set_free(&calls->reaches);
	g_clear_pointer(&calls->disassembler, disassembler_destroy);
}

static uint32_t function_at(struct calls *calls, struct binary *binary, uint64_t offset)
{
	struct function_key key = { binary };
	uint64_t size;

	if (!binary_function_range(binary, offset, &key.start, &size))
		return NO_FUNCTION;
	uint32_t id = set_intern(&calls->functions, &key);

	calls->functions.items[id].size = size;
	return id;
}

// Whether the bytes are exactly one "call *operand", without its prefixes.
static bool is_x86_indirect_call(const uint8_t *code, size_t size)
{
	unsigned int mode = code[1] >> 6, base = code[1] & 7;
	bool has_index = mode != 3 && base == 4;

	if (code[0] != 0xff || (code[1] >> 3 & 7) != 2 || (has_index && size < 3))
		return false;
	bool is_absolute = !mode && (has_index ? code[2] & 7 : base) == 5;

	return size == 2U + has_index + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

// `end` is the return address.
static enum call_kind x86_call_before(const uint8_t *end, int64_t *distance)
{
	int32_t relative;

	for (size_t size = 2; size <= LONGEST_X86_CALL; size++) {
		if (is_x86_indirect_call(end - size, size))
			return CALL_INDIRECT;
	}
	memcpy(&relative, end - sizeof(relative), sizeof(relative));
	*distance = relative;
	return end[-5] == 0xe8 ? CALL_DIRECT : CALL_NONE;
}

static enum call_kind arm64_call_before(const uint8_t *end, int64_t *distance)
{
	uint32_t word;

	memcpy(&word, end - sizeof(word), sizeof(word));
	*distance = (int64_t)((int32_t)(word << 6) >> 4) - (int64_t)sizeof(word);
	if (word >> 26 == 0x25) // bl
		return CALL_DIRECT;
	return (word & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE; // blr, blraa, blrab
}

void calls_describe(struct calls *calls, struct binary *binary, uint64_t offset, bool interrupted,
		    struct rule *rule)
{
	uint8_t code[LONGEST_X86_CALL] = { 0 };
	size_t size = sizeof(code);
	int64_t distance = 0;

	rule->function = function_at(calls, binary, offset - !interrupted);
	// A call may be the very first instruction that there is.
	while (!interrupted && size > 1 &&
	       binary_read_code(binary, offset - size, code + sizeof(code) - size, size) != size)
		size--;
	if (interrupted || size == 1)
		return;
	rule->call = (abi_has_link_register(calls->abi) ? arm64_call_before : x86_call_before)(
		code + sizeof(code), &distance);
	if (rule->call == CALL_DIRECT)
		rule->called = function_at(calls, binary, offset + (uint64_t)distance);
	if (rule->call == CALL_DIRECT && rule->called == NO_FUNCTION)
		rule->call = CALL_INDIRECT;
}

static bool sets_frame_pointer(const struct instruction *instruction)
{
	static const char *const operands[] = { "rbp, rsp", "rbp, [rsp", "ebp, esp", "x29, sp" };

	for (size_t i = 0; i < ARRAY_LEN(operands); i++) {
		if (g_str_has_prefix(instruction->operands, operands[i]))
			return true;
	}
	return false;
}

static bool saves_frame_pointer(const struct instruction *instruction)
{
	return g_str_has_prefix(instruction->operands, "x29, x30") ||
	       (g_str_equal(instruction->mnemonic, "push") &&
		g_str_has_suffix(instruction->operands, "bp"));
}

// A retpoline puts its target in the place of its return address.
static bool plants_return(const struct instruction *instruction)
{
	return g_str_has_prefix(instruction->operands, "qword ptr [rsp], r");
}

static void add_exit(struct calls *calls, struct known_function *function, uint64_t target,
		     uint64_t return_distance)
{
	uint32_t to = function_at(calls, function->key.binary, target);

	if (to != NO_FUNCTION)
		vec_push(&calls->exits, (struct function_exit){ to, (uint32_t)return_distance });
	else if (!return_distance)
		function->has_other_exits = true;
}

static void read_instructions(struct calls *calls, struct known_function *function,
			      const uint8_t *code, size_t size)
{
	uint64_t start = function->key.start;
	bool runs_on = true, planted = false, saved = false;

	for (size_t at = 0; at < size;) {
		struct instruction now =
			disassemble(calls->disassembler, code + at, size - at, start + at);
		bool jumps =
			now.kind == INSTRUCTION_JUMP || now.kind == INSTRUCTION_CONDITIONAL_JUMP;

		// A prologue may come late, after the paths that need no frame.
		function->sets_frame_pointer |=
			(at < PROLOGUE_SIZE || saved) && sets_frame_pointer(&now);
		saved = saves_frame_pointer(&now);
		function->has_other_exits |= (jumps && !now.has_target) ||
					     now.kind == INSTRUCTION_INVALID ||
					     (now.kind == INSTRUCTION_RETURN && planted);
		at += now.size;
		planted = plants_return(&now);
		if (!g_str_has_prefix(now.mnemonic, "nop"))
			runs_on = now.kind == INSTRUCTION_PLAIN ||
				  now.kind == INSTRUCTION_CONDITIONAL_JUMP;
		if (now.has_target &&
		    (now.kind == INSTRUCTION_CALL || now.target - start >= function->size))
			add_exit(calls, function, now.target, jumps ? 0 : at);
	}
	// Hand-written code falls into the next function.
	function->has_other_exits |= runs_on;
}

static struct known_function read_function(struct calls *calls, uint32_t id)
{
	struct known_function function = calls->functions.items[id];

	if (function.is_read)
		return function;
	size_t wanted = function.size <= LARGEST_FUNCTION ? function.size : PROLOGUE_SIZE;
	g_autofree uint8_t *code = g_malloc(wanted);
	size_t size = binary_read_code(function.key.binary, function.key.start, code, wanted);

	if (!calls->disassembler)
		error_free(disassembler_create(calls->abi->elf_machine, SYNTAX_INTEL,
					       &calls->disassembler));
	function.is_read = true;
	function.first_exit = (uint32_t)calls->exits.count;
	function.has_other_exits = size < function.size || !calls->disassembler;
	function.sets_frame_pointer = !calls->disassembler;
	if (calls->disassembler)
		read_instructions(calls, &function, code, size);
	function.exit_count = (uint32_t)calls->exits.count - function.first_exit;
	return calls->functions.items[id] = function;
}

bool calls_sets_frame_pointer(struct calls *calls, uint32_t function)
{
	return function == NO_FUNCTION || read_function(calls, function).sets_frame_pointer;
}

// A function's cold part begins with its frame in place, and exceptions enter it with no jump.
static bool is_fragment(const struct calls *calls, uint32_t id)
{
	const struct function_key *key = &calls->functions.items[id].key;
	struct rule_store store = { 0 };
	struct rule rule = cfi_rule(calls->abi, key->binary, key->start, &store);

	vec_free(&store.saved);
	vec_free(&store.operations);
	return rule.kind == RULE_CALL &&
	       (rule.cfa.kind != LOCATION_REGISTER || rule.cfa.base != calls->abi->sp ||
		rule.cfa.operand > calls->abi->word_size);
}

static enum reach follow_tail_calls(struct calls *calls, uint32_t from, uint32_t to)
{
	uint32_t reached[MOST_TAIL_CALLS] = { from };
	bool perhaps = false;

	for (size_t next = 0, count = 1; next < count; next++) {
		struct known_function function = read_function(calls, reached[next]);

		perhaps |= function.has_other_exits;
		for (uint32_t i = 0; i < function.exit_count; i++) {
			struct function_exit exit = calls->exits.items[function.first_exit + i];
			size_t at = 0;

			if (exit.return_distance)
				continue;
			if (exit.function == to)
				return REACH_SURELY;
			while (at < count && reached[at] != exit.function)
				at++;
			if (at == MOST_TAIL_CALLS)
				perhaps = true;
			else if (at == count)
				reached[count++] = exit.function;
		}
	}
	return perhaps || (to != NO_FUNCTION && is_fragment(calls, to)) ? REACH_PERHAPS :
									  REACH_NEVER;
}

enum reach calls_reach(struct calls *calls, uint32_t from, uint32_t to)
{
	if (from == to)
		return REACH_SURELY;
	struct reach_key key = { from, to };
	size_t known = calls->reaches.count;
	uint32_t id = set_intern(&calls->reaches, &key);

	if (id == known)
		calls->reaches.items[id].reach = follow_tail_calls(calls, from, to);
	return calls->reaches.items[id].reach;
}

uint64_t calls_return_offset(struct calls *calls, uint32_t caller, uint32_t callee)
{
	struct known_function function = read_function(calls, caller);
	uint64_t distance = 0;

	for (uint32_t i = 0; callee != NO_FUNCTION && i < function.exit_count; i++) {
		struct function_exit exit = calls->exits.items[function.first_exit + i];

		if (exit.return_distance &&
		    calls_reach(calls, exit.function, callee) == REACH_SURELY)
			distance = distance ? 1 : exit.return_distance;
	}
	return distance ? function.key.start + distance : 0;
}
