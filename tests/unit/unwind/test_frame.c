// Steps from a frame to its caller, on stacks that are laid out as the x86-64 ABI says.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>
#include <linux/perf_event.h>

#include "unwind/expression.h"

enum {
	RBX = 3,
	RBP = 6,
	RSP = 7,
	RIP = 16,
	TOP = 0x7000,
};

static const uint64_t words[] = { 0xaaaa, 0xbbbb, TOP + 64, 0x401234 };
static const struct stack_copy stack = { (const uint8_t *)words, TOP, sizeof(words), 8 };

static const struct abi *x86_64(void)
{
	struct architecture architecture = architecture_named("x86_64");

	return abi_of(&architecture, PERF_SAMPLE_REGS_ABI_64);
}

static struct frame frame_at(uint64_t pc, uint64_t sp)
{
	struct frame frame = { 0 };

	frame_set(&frame, RIP, pc);
	frame_set(&frame, RSP, sp);
	return frame;
}

static void test_a_rule_restores_what_the_prologue_pushed(void **state)
{
	struct rule_store store = { 0 };
	struct rule rule = rule_from_sp(x86_64(), RULE_CALL, 32, RIP);
	struct frame frame = frame_at(0x400000, TOP), beyond = frame_at(0x400000, TOP + 8);

	rule_add_slot(&store, &rule, RIP, -8);
	rule_add_slot(&store, &rule, RBX, -24);
	assert_true(frame_follow_rule(&frame, x86_64(), &stack, &store, &rule));
	assert_int_equal(frame.registers[RIP], 0x401234);
	assert_int_equal(frame.registers[RSP], TOP + 32);
	assert_int_equal(frame.registers[RBX], 0xbbbb);
	assert_false(frame.known & REGISTER_BIT(RBP));

	assert_true(frame_outruns_copy(&beyond, x86_64(), &stack, &store, &rule));
	assert_false(frame_follow_rule(&beyond, x86_64(), &stack, &store, &rule));
	assert_int_equal(beyond.registers[RSP], TOP + 8);
	vec_free(&store.saved);
}

static void test_a_frame_record_gives_the_caller_and_its_record(void **state)
{
	struct frame frame = frame_at(0x400000, TOP);

	assert_false(frame_follow_record(&frame, x86_64(), &stack, TOP + 24));
	assert_true(frame_follow_record(&frame, x86_64(), &stack, TOP + 16));
	assert_int_equal(frame.registers[RIP], 0x401234);
	assert_int_equal(frame.registers[RBP], TOP + 64);
}

// A PLT entry has 16 bytes, and has pushed one more word from its eleventh on.
static void test_the_plt_expression_follows_the_push(void **state)
{
	static const struct operation plt[] = {
		{ 8, DW_OP_bregx, RSP }, { 0, DW_OP_bregx, RIP }, { 15, DW_OP_constu },
		{ 0, DW_OP_and },	 { 11, DW_OP_constu },	  { 0, DW_OP_ge },
		{ 3, DW_OP_constu },	 { 0, DW_OP_shl },	  { 0, DW_OP_plus },
	};

	for (uint64_t at = 0; at < 16; at++) {
		struct frame frame = frame_at(0x401020 + at, TOP);
		uint64_t cfa;

		assert_true(expression_evaluate(
			plt, ARRAY_LEN(plt), &(struct expression_inputs){ &frame, &stack }, &cfa));
		assert_int_equal(cfa, TOP + (at < 11 ? 8 : 16));
	}
}

static void test_an_expression_that_cannot_be_known_gives_nothing(void **state)
{
	static const struct operation cases[][3] = {
		{ { 0, DW_OP_nop }, { 0, DW_OP_nop }, { 0, DW_OP_skip } },
		{ { 1, DW_OP_constu }, { 0, DW_OP_constu }, { 0, DW_OP_div } },
		{ { 0, DW_OP_nop }, { 0, DW_OP_nop }, { 0, DW_OP_bregx, RBX } },
		{ { 0, DW_OP_nop }, { 25, DW_OP_bregx, RSP }, { 0, DW_OP_deref } },
		{ { 0, DW_OP_nop }, { 1, DW_OP_constu }, { 0, DW_OP_plus } },
	};
	struct frame frame = frame_at(0x400000, TOP);
	uint64_t value;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_false(expression_evaluate(
			cases[i], 3, &(struct expression_inputs){ &frame, &stack }, &value));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_rule_restores_what_the_prologue_pushed),
		cmocka_unit_test(test_a_frame_record_gives_the_caller_and_its_record),
		cmocka_unit_test(test_the_plt_expression_follows_the_push),
		cmocka_unit_test(test_an_expression_that_cannot_be_known_gives_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
