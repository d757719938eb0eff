// Checks a step against the code: a return address follows a call, and that call can lead to the
// function which the step came from, directly or through tail calls.
#pragma once

#include "base/index.h"
#include "disasm/disasm.h"
#include "unwind/rule.h"

struct binary;

#define NO_FUNCTION UINT32_MAX

// What stands before a return address.
enum call_kind {
	CALL_UNREADABLE,
	CALL_NONE,
	CALL_INDIRECT, // Or to code of which nothing is known.
	CALL_DIRECT,
};

enum reach {
	REACH_NEVER,
	REACH_PERHAPS,
	REACH_SURELY,
};

// A zeroed one with its `abi` set is empty.
struct calls {
	const struct abi *abi;
	struct disassembler *disassembler;
	SET(struct known_function {
		struct function_key {
			struct binary *binary;
			uint64_t start;
		} key;
		uint64_t size;
		bool is_read, sets_frame_pointer;
		bool has_other_exits; // An indirect jump, or one to unknown code.
		uint32_t first_exit, exit_count;
	}) functions;
	VEC(struct function_exit {
		uint32_t function;
		uint32_t return_distance; // From the start, for a call; 0 for a jump.
	}) exits;
	SET(struct known_reach {
		struct reach_key {
			uint32_t from, to;
		} key;
		enum reach reach;
	}) reaches;
};

void calls_clear(struct calls *calls);

// Sets the rule's `function`, and for a return address its `call` and `called`.
void calls_describe(struct calls *calls, struct binary *binary, uint64_t offset, bool interrupted,
		    struct rule *rule);

// Whether a call to `from` can be running in `to`, with no frame between. `to` may be NO_FUNCTION.
enum reach calls_reach(struct calls *calls, uint32_t from, uint32_t to);

// True if that is not known.
bool calls_sets_frame_pointer(struct calls *calls, uint32_t function);

// If `caller` surely calls `callee`: a return address in it, as an offset. With several such calls
// it is the function's second byte, which names the function and claims none of them. Otherwise 0.
uint64_t calls_return_offset(struct calls *calls, uint32_t caller, uint32_t callee);
