// How to get from a frame to its caller at one address. The CFA is the caller's stack pointer.
#pragma once

#include "base/vec.h"
#include "unwind/abi.h"

enum rule_kind {
	RULE_UNKNOWN, // Nothing describes the code, so the frame pointer is all there is.
	RULE_CALL,
	RULE_INFERRED, // A call, by a reading of the code that may be wrong.
	RULE_SIGNAL,   // Its caller was interrupted, and all that caller's registers matter.
	RULE_ROOT,
};

// One step of a DWARF expression. A branch's `number` is the index of its target.
struct operation {
	uint64_t number;
	uint8_t code;
	uint8_t base; // The register of a DW_OP_bregx.
};

// Where a value is found.
struct location {
	enum __attribute__((packed)) location_kind {
		LOCATION_AT_CFA,    // In memory, at the CFA plus `operand`.
		LOCATION_REGISTER,  // It is `base` plus `operand`.
		LOCATION_EXPRESSION // It is the result of `length` operations from `operand` on.
	} kind;
	uint8_t target; // The caller's register that it gives.
	uint8_t base, length;
	int32_t operand;
};

struct rule {
	struct location cfa;
	uint32_t first_saved;
	uint8_t saved_count; // Callee-saved registers that are not listed keep their values.
	uint8_t return_register;
	uint8_t kind;
	bool has_frame_record;	     // The frame pointer points at this frame's record.
	bool saves_by_frame_pointer; // Its registers' places count from there.
	bool switches_stacks;	     // What lies above it on this stack is not its caller.
	bool omits_frame_pointer;    // Whether that has been saved yet shows only in its value.

	// For checking a step; see calls.h.
	uint8_t call;
	uint32_t function, called;
};

// The parts of rules that vary in size.
struct rule_store {
	VEC(struct location) saved;
	VEC(struct operation) operations;
};

static inline void rule_add_saved(struct rule_store *store, struct rule *rule,
				  struct location location)
{
	if (!rule->saved_count++)
		rule->first_saved = (uint32_t)store->saved.count;
	vec_push(&store->saved, location);
}

static inline void rule_add_slot(struct rule_store *store, struct rule *rule, uint8_t target,
				 int32_t offset)
{
	rule_add_saved(store, rule,
		       (struct location){ LOCATION_AT_CFA, target, .operand = offset });
}

static inline struct rule rule_from_sp(const struct abi *abi, enum rule_kind kind, int32_t offset,
				       uint8_t return_register)
{
	return (struct rule){ .cfa = { LOCATION_REGISTER, .base = abi->sp, .operand = offset },
			      .kind = kind,
			      .return_register = return_register };
}

// The offset from the CFA at which the rule finds a register, or 0 if it does not.
static inline int32_t rule_offset_of(const struct rule_store *store, const struct rule *rule,
				     uint8_t target)
{
	for (size_t i = 0; i < rule->saved_count; i++) {
		const struct location *saved = &store->saved.items[rule->first_saved + i];

		if (saved->target == target && saved->kind == LOCATION_AT_CFA)
			return saved->operand;
	}
	return 0;
}
