// Rules for x86-64 code that has no call frame information and may keep no frame pointer either, as
// in hand-written assembly and musl. The way from an instruction to its function's return shows how
// much is on the stack, and where the caller's registers are.
#pragma once

#include "unwind/effects.h"
#include "unwind/rule.h"

// A zeroed one is ready.
struct epilogue_finder {
	struct effects effects;
	uint64_t searches;
};

// RULE_UNKNOWN if no way is found, or if the function leaves through its frame pointer.
struct rule epilogue_rule(struct epilogue_finder *finder, const struct abi *abi,
			  struct binary *binary, uint64_t offset, bool interrupted,
			  struct rule_store *store);

// How far the CFA lies above sp at `offset`, by the way there from the function's start. 0 if no
// way is found, as after alloca().
int32_t prologue_frame_size(struct epilogue_finder *finder, struct binary *binary, uint64_t start,
			    uint64_t offset);
