// The tree of stacks, against the stacks themselves.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "profile/stacks.h"

enum {
	BATCHES = 5,
	STACKS_IN_A_BATCH = 300,
	SITES = 3,
	DEEPEST = 7,
};

// `seen` gets the text of each stack and of each of its callers.
static void add_random_stack(struct stack_batch *batch, GRand *random, GHashTable *seen)
{
	char text[DEEPEST + 1] = { 0 };
	int depth = g_rand_int_range(random, 1, DEEPEST + 1);

	for (int i = 0; i < depth; i++) {
		text[i] = (char)('a' + g_rand_int_range(random, 0, SITES));
		vec_push(&batch->sites, (uint32_t)text[i]);
	}
	for (int i = 0; i < depth; i++)
		g_hash_table_add(seen, g_strdup(text + i));
	stack_batch_close(batch);
}

static void check_stack(const struct stacks *stacks, const struct stack_batch *batch,
			const struct batched_stack *stack)
{
	uint32_t node = stack->node;

	for (uint32_t i = stack->first; i < stack->end; i++) {
		assert_int_equal(stacks_at(stacks, node)->site, batch->sites.items[i]);
		assert_int_equal(stacks_at(stacks, node)->depth, stack->end - i);
		node = stacks_at(stacks, node)->parent;
	}
	assert_int_equal(node, STACK_ROOT);
}

static int create_random_tree(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct stacks *stacks = *state = stacks_create();

	for (int turn = 0; turn < BATCHES; turn++) {
		AUTO(stack_batch_clear) struct stack_batch batch = { 0 };

		for (int i = 0; i < STACKS_IN_A_BATCH; i++)
			add_random_stack(&batch, random, seen);
		stacks_intern(stacks, &batch);
		vec_for_each(stack, &batch.stacks)
			check_stack(stacks, &batch, stack);
		assert_int_equal(stacks->nodes.count, 1 + g_hash_table_size(seen));
	}
	return 0;
}

static int destroy_tree(void **state)
{
	stacks_destroy(*state);
	return 0;
}

static void test_a_step_from_the_parent_finds_the_same_node(void **state)
{
	struct stacks *stacks = *state;
	size_t count = stacks->nodes.count;

	for (uint32_t id = 1; id < count; id++) {
		struct stack_node node = *stacks_at(stacks, id);

		assert_int_equal(stacks_child(stacks, node.parent, node.site), id);
	}
}

static void test_in_preorder_a_node_follows_its_parent_or_a_descendant_of_that(void **state)
{
	struct stacks *stacks = *state;
	g_autofree uint32_t *walk = g_new0(uint32_t, stacks->nodes.count);
	const uint32_t *preorder = stacks_preorder(stacks);

	for (uint32_t id = 1; id < stacks->nodes.count; id++) {
		assert_in_range(preorder[id], 1, stacks->nodes.count - 1);
		assert_int_equal(walk[preorder[id]], 0);
		walk[preorder[id]] = id;
	}
	for (size_t place = 1; place < stacks->nodes.count; place++) {
		const struct stack_node *node = stacks_at(stacks, walk[place]);
		uint32_t before = walk[place - 1];

		while (stacks_at(stacks, before)->depth >= node->depth)
			before = stacks_at(stacks, before)->parent;
		assert_int_equal(before, node->parent);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_step_from_the_parent_finds_the_same_node),
		cmocka_unit_test(
			test_in_preorder_a_node_follows_its_parent_or_a_descendant_of_that),
	};

	return cmocka_run_group_tests(tests, create_random_tree, destroy_tree);
}
