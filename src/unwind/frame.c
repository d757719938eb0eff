#include "unwind/frame.h"

#include "unwind/expression.h"

struct step {
	const struct abi *abi;
	const struct rule_store *store;
	struct expression_inputs inputs;
};

static inline bool value_of(const struct step *step, const struct location *location, uint64_t *ret)
{
	const struct expression_inputs *inputs = &step->inputs;
	uint64_t offset = (uint64_t)location->operand;

	switch (location->kind) {
	case LOCATION_AT_CFA:
		// Compilers go on naming a register's slot after an epilogue has popped it.
		if (inputs->cfa + offset < inputs->stack->start)
			return inputs->frame->interrupted && location->target != step->abi->pc &&
			       frame_register(inputs->frame, location->target, ret);
		return stack_read(inputs->stack, inputs->cfa + offset, ret);
	case LOCATION_REGISTER:
		if (!frame_register(inputs->frame, location->base, ret))
			return false;
		*ret += offset;
		return true;
	default:
		return expression_evaluate(step->store->operations.items + location->operand,
					   location->length, inputs, ret);
	}
}

static bool find_cfa(const struct step *step, const struct rule *rule, uint64_t *ret)
{
	if (value_of(step, &rule->cfa, ret))
		return true;
	// A step by frame pointer on arm64 loses sp, but the next record's place gives it back.
	if (!rule->has_frame_record || !abi_has_link_register(step->abi) ||
	    !frame_register(step->inputs.frame, step->abi->fp, ret))
		return false;
	*ret -= (uint64_t)rule_offset_of(step->store, rule, step->abi->fp);
	return true;
}

// Stacks grow down, and only a frame that has made no call can be empty.
static bool moves_outward(const struct frame *frame, const struct abi *abi, uint64_t address)
{
	uint64_t sp;

	return !frame_register(frame, abi->sp, &sp) || address > sp ||
	       (address == sp && frame->interrupted);
}

bool frame_outruns_copy(const struct frame *frame, const struct abi *abi,
			const struct stack_copy *stack, const struct rule_store *store,
			const struct rule *rule)
{
	uint64_t cfa;

	// An expression that cannot be worked out most often reads beyond it.
	return !find_cfa(&(struct step){ abi, store, { frame, stack } }, rule, &cfa) ?
		       rule->cfa.kind == LOCATION_EXPRESSION :
		       cfa > stack->start + stack->size;
}

// gcc's rule stays in force after the epilogue has popped the frame pointer, and with it the rest.
static bool has_restored_registers(const struct frame *frame, const struct abi *abi,
				   const struct rule *rule, uint64_t cfa)
{
	uint64_t sp, fp;

	return G_UNLIKELY(rule->saves_by_frame_pointer) && frame->interrupted &&
	       frame_register(frame, abi->sp, &sp) && frame_register(frame, abi->fp, &fp) &&
	       (fp < sp || fp >= cfa);
}

bool frame_follow_rule(struct frame *frame, const struct abi *abi, const struct stack_copy *stack,
		       const struct rule_store *store, const struct rule *rule)
{
	struct step step = { abi, store, { frame, stack } };
	uint64_t values[MOST_REGISTERS], cfa, listed = 0, found = 0;

	if (!find_cfa(&step, rule, &cfa))
		return false;
	step.inputs.cfa = cfa;
	bool restored = has_restored_registers(frame, abi, rule, cfa);

	if (rule->omits_frame_pointer && frame->registers[abi->fp] == cfa - FRAME_RECORD_SIZE &&
	    stack_read(stack, cfa - FRAME_RECORD_SIZE, &values[abi->fp]))
		found = REGISTER_BIT(abi->fp);
	for (size_t i = 0; i < rule->saved_count; i++) {
		const struct location *saved = &store->saved.items[rule->first_saved + i];

		if (restored && saved->kind == LOCATION_EXPRESSION)
			continue;
		listed |= REGISTER_BIT(saved->target);
		if (value_of(&step, saved, &values[saved->target]))
			found |= REGISTER_BIT(saved->target);
	}

	uint64_t return_bit = REGISTER_BIT(rule->return_register), pc;

	if (found & return_bit)
		pc = values[rule->return_register];
	else if (listed & return_bit || rule->return_register == abi->pc ||
		 !frame_register(frame, rule->return_register, &pc))
		return false;
	if (rule->kind != RULE_SIGNAL && !(listed & REGISTER_BIT(abi->sp)) &&
	    !moves_outward(frame, abi, cfa))
		return false;

	frame->known &= abi->callee_saved & ~listed;
	frame_set(frame, abi->sp, cfa);
	for (found &= ~return_bit; found; found &= found - 1) {
		uint8_t number = (uint8_t)__builtin_ctzll(found);

		frame_set(frame, number, values[number]);
	}
	frame_set(frame, abi->pc, pc & abi->address_mask);
	frame->interrupted = rule->kind == RULE_SIGNAL;
	return true;
}

bool frame_follow_record(struct frame *frame, const struct abi *abi, const struct stack_copy *stack,
			 uint64_t record)
{
	uint64_t fp, pc;

	uint64_t end = record + 2 * (uint64_t)abi->word_size;

	if (record % abi->word_size || !stack_read(stack, record, &fp) ||
	    !stack_read(stack, record + abi->word_size, &pc) || fp == record ||
	    !moves_outward(frame, abi, end))
		return false;
	frame->known = 0;
	frame->interrupted = false;
	frame_set(frame, abi->fp, fp);
	frame_set(frame, abi->pc, pc & abi->address_mask);
	// With a link register, the record may lie anywhere in its frame.
	if (!abi_has_link_register(abi))
		frame_set(frame, abi->sp, end);
	return true;
}
