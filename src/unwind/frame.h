// One frame's registers, and the steps from a frame to its caller.
#pragma once

#include "unwind/rule.h"

// The top of a thread's stack at the moment of a sample.
struct stack_copy {
	const uint8_t *bytes;
	uint64_t start, size;
	uint8_t word_size;
};

struct frame {
	uint64_t known;	  // A bit for each register that has a value.
	bool interrupted; // Its pc is the next instruction to run, not a return address.
	uint64_t registers[MOST_REGISTERS];
};

static inline bool stack_read(const struct stack_copy *stack, uint64_t address, uint64_t *ret)
{
	uint64_t at = address - stack->start;
	uint32_t narrow;

	if (at >= stack->size || stack->size - at < stack->word_size)
		return false;
	if (G_LIKELY(stack->word_size == WORD_SIZE))
		memcpy(ret, stack->bytes + at, WORD_SIZE);
	else
		*ret = *(uint32_t *)memcpy(&narrow, stack->bytes + at, sizeof(narrow));
	return true;
}

static inline bool frame_register(const struct frame *frame, uint8_t number, uint64_t *ret)
{
	if (!(frame->known & REGISTER_BIT(number)))
		return false;
	*ret = frame->registers[number];
	return true;
}

static inline void frame_set(struct frame *frame, uint8_t number, uint64_t value)
{
	frame->known |= REGISTER_BIT(number);
	frame->registers[number] = value;
}

// Whether the rule's frame reaches past the end of the copy.
bool frame_outruns_copy(const struct frame *frame, const struct abi *abi,
			const struct stack_copy *stack, const struct rule_store *store,
			const struct rule *rule);

// Each makes the frame its caller, or returns false and leaves it alone.
bool frame_follow_rule(struct frame *frame, const struct abi *abi, const struct stack_copy *stack,
		       const struct rule_store *store, const struct rule *rule);
bool frame_follow_record(struct frame *frame, const struct abi *abi, const struct stack_copy *stack,
			 uint64_t record);
