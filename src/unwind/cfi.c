#include "unwind/cfi.h"

#include <dwarf.h>

#include "binary/code.h"

struct compiler {
	const struct abi *abi;
	struct rule_store *store;
	Dwarf_Frame *row;
	Dwarf_Addr end; // Of that row.
};

static bool fits_operand(Dwarf_Word number)
{
	return (int64_t)number == (int32_t)number;
}

// Branches count bytes from their own end. One that leaves the operations ends the expression.
static size_t branch_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *branch)
{
	Dwarf_Word offset = branch->offset + 3 + (Dwarf_Word)(int16_t)branch->number;
	size_t target = 0;

	// libdw gives the operations that it adds itself an offset of -1.
	while (target < count && (ops[target].offset != offset || ops[target].offset == UINT64_MAX))
		target++;
	return target;
}

static struct operation translate(const Dwarf_Op *ops, size_t count, const Dwarf_Op *op)
{
	uint8_t base = (uint8_t)MIN(op->number, MOST_REGISTERS);

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return (struct operation){ op->atom - DW_OP_lit0, DW_OP_constu };
	case DW_OP_const1u ... DW_OP_consts:
		return (struct operation){ op->number, DW_OP_constu };
	case DW_OP_breg0 ... DW_OP_breg31:
		return (struct operation){ op->number, DW_OP_bregx, op->atom - DW_OP_breg0 };
	case DW_OP_bregx:
		return (struct operation){ op->number2, DW_OP_bregx, base };
	case DW_OP_skip:
	case DW_OP_bra:
		return (struct operation){ branch_target(ops, count, op), op->atom };
	default:
		return (struct operation){ op->number, op->atom };
	}
}

static bool compile_expression(struct rule_store *store, const Dwarf_Op *ops, size_t count,
			       bool is_address, struct location *ret)
{
	if (count >= UINT8_MAX)
		return false;
	*ret = (struct location){ LOCATION_EXPRESSION, .length = (uint8_t)(count + is_address),
				  .operand = (int32_t)store->operations.count };
	for (size_t i = 0; i < count; i++)
		vec_push(&store->operations, translate(ops, count, &ops[i]));
	if (is_address)
		vec_push(&store->operations, (struct operation){ .code = DW_OP_deref });
	return true;
}

static bool compile_cfa(const struct compiler *c, struct location *ret)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(c->row, &ops, &count) != 0 || !count)
		return false;
	if (count > 1 || ops->atom != DW_OP_bregx || !fits_operand(ops->number2))
		return compile_expression(c->store, ops, count, false, ret);
	*ret = (struct location){ LOCATION_REGISTER, .base = (uint8_t)ops->number,
				  .operand = (int32_t)ops->number2 };
	return ops->number < c->abi->register_count;
}

static bool compile_location(const struct compiler *c, const Dwarf_Op *ops, size_t count,
			     struct location *ret)
{
	if (count == 1 && ops->atom == DW_OP_regx) {
		*ret = (struct location){ LOCATION_REGISTER, .base = (uint8_t)ops->number };
		return ops->number < c->abi->register_count;
	}
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
	    fits_operand(ops[1].number)) {
		*ret = (struct location){ LOCATION_AT_CFA, .operand = (int32_t)ops[1].number };
		return true;
	}
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;

	return compile_expression(c->store, ops, count - is_value, !is_value, ret);
}

static bool compile_register(const struct compiler *c, uint8_t number, struct rule *rule)
{
	Dwarf_Op room[3], *ops;
	struct location location;
	size_t count;

	if (dwarf_frame_register(c->row, number, room, &ops, &count) != 0)
		return false;
	// "Undefined" is believed of the return address alone: libdw says it of rbx by default.
	if (!count && ops && number == rule->return_register)
		rule->kind = RULE_ROOT;
	if (!count)
		return true;
	if (!compile_location(c, ops, count, &location))
		return false;
	location.target = number;
	rule->saves_by_frame_pointer |= number == c->abi->fp && rule->kind == RULE_CALL &&
					location.kind == LOCATION_EXPRESSION && count == 2 &&
					ops[1].atom == DW_OP_breg0 + c->abi->fp;
	// The stack pointer is the CFA, unless a rule such as longjmp's says otherwise.
	if (number != c->abi->sp || count != 2 || ops[0].atom != DW_OP_call_frame_cfa ||
	    ops[1].atom != DW_OP_stack_value)
		rule_add_saved(c->store, rule, location);
	return true;
}

static bool has_frame_record(const struct compiler *c, const struct rule *rule)
{
	int64_t fp_at = rule_offset_of(c->store, rule, c->abi->fp);

	if (!fp_at ||
	    rule_offset_of(c->store, rule, rule->return_register) != fp_at + c->abi->word_size)
		return false;
	// On arm64 the CFA may stay with sp although the frame pointer is set.
	return abi_has_link_register(c->abi) ||
	       (rule->cfa.kind == LOCATION_REGISTER && rule->cfa.base == c->abi->fp &&
		rule->cfa.operand == -fp_at);
}

static bool compile_row(const struct compiler *c, struct rule *rule)
{
	const struct abi *abi = c->abi;
	bool is_signal;
	int return_register = dwarf_frame_info(c->row, NULL, NULL, &is_signal);

	if (return_register < 0 || return_register >= abi->register_count)
		return false;
	*rule = (struct rule){ .kind = is_signal ? RULE_SIGNAL : RULE_CALL,
			       .return_register = (uint8_t)return_register };
	uint64_t wanted = is_signal ? UINT64_MAX :
				      abi->callee_saved | REGISTER_BIT(abi->sp) |
					      REGISTER_BIT(return_register);

	for (uint8_t number = 0; number < abi->register_count; number++)
		if (wanted & REGISTER_BIT(number) && !compile_register(c, number, rule))
			return false;
	if (rule->kind == RULE_ROOT)
		return true;
	if (!compile_cfa(c, &rule->cfa))
		return false;
	// A frame that realigns its stack copies the return address to complete its record.
	rule->has_frame_record =
		!is_signal && (has_frame_record(c, rule) || rule->saves_by_frame_pointer);
	return true;
}

static bool compile_from(struct compiler *c, Dwarf_CFI *table, uint64_t address, struct rule *ret)
{
	if (!table || dwarf_cfi_addrframe(table, address, &c->row) != 0)
		return false;
	bool compiled = compile_row(c, ret);

	dwarf_frame_info(c->row, NULL, &c->end, NULL);
	free(c->row);
	return compiled;
}

struct rule cfi_rule(const struct abi *abi, struct binary *binary, uint64_t offset,
		     struct rule_store *store)
{
	struct compiler compiler = { abi, store };
	struct rule rule;
	uint64_t address;

	binary_lock_cfi(binary);
	Dwarf_CFI *generated = binary_generated_cfi(binary, offset, &address);
	bool found = generated ?
			     compile_from(&compiler, generated, address, &rule) :
			     binary_address_of(binary, offset, &address) &&
				     (compile_from(&compiler, binary_cfi(binary, CFI_EH_FRAME),
						   address, &rule) ||
				      compile_from(&compiler, binary_cfi(binary, CFI_DEBUG_FRAME),
						   address, &rule));

	binary_unlock_cfi(binary);
	return found ? rule : (struct rule){ .kind = RULE_UNKNOWN };
}

struct rule cfi_row(const struct abi *abi, struct binary *binary, uint64_t offset,
		    struct rule_store *store, uint64_t *ret_end)
{
	struct compiler compiler = { abi, store };
	struct rule rule;
	uint64_t address = 0;

	binary_lock_cfi(binary);
	bool found = binary_address_of(binary, offset, &address) &&
		     compile_from(&compiler,
				  binary_cfi(binary, CFI_EH_FRAME) ?:
					  binary_cfi(binary, CFI_DEBUG_FRAME),
				  address, &rule);

	binary_unlock_cfi(binary);
	*ret_end = offset + (compiler.end > address ? compiler.end - address : 1);
	return found ? rule : (struct rule){ .kind = RULE_UNKNOWN };
}

struct rule go_rule(const struct abi *abi, const struct go_frame *frame, struct rule_store *store)
{
	bool linked = abi_has_link_register(abi);
	int32_t size = (int32_t)MIN(frame->size, INT32_MAX / 2), word = abi->word_size;

	if (frame->role == GO_ROOT)
		return (struct rule){ .kind = RULE_ROOT };
	if (frame->role == GO_SWITCHES_STACKS)
		return (struct rule){ .kind = RULE_UNKNOWN, .switches_stacks = true };
	struct rule rule = rule_from_sp(abi, frame->role == GO_INJECTED ? RULE_SIGNAL : RULE_CALL,
					linked ? size : size + word, abi->link);

	// With a link register, the record lies around the stack pointer, at the frame's low end.
	if (size || !linked)
		rule_add_slot(store, &rule, abi->link, linked ? -size : -word);
	if (size && linked)
		rule_add_slot(store, &rule, abi->fp, -size - word);
	rule.has_frame_record = size && word == WORD_SIZE;
	rule.omits_frame_pointer = rule.has_frame_record && !linked;
	return rule;
}
