// Both ways to merge paths, against sums over the paths themselves.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "query/call_tree.h"

enum {
	PATHS = 400,
	LABELS = 3,
	LONGEST = 6,
};

struct paths {
	uint32_t labels[PATHS][LONGEST], lengths[PATHS], ends[PATHS];
	struct amount amounts[PATHS];
};

static struct paths random_paths(void)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct paths paths = { 0 };

	for (size_t i = 0; i < PATHS; i++) {
		paths.lengths[i] = g_rand_int(random) % (LONGEST + 1);
		paths.amounts[i] = (struct amount){ 1, g_rand_int(random) % 1000 };
		for (size_t depth = 0; depth < LONGEST; depth++)
			paths.labels[i][depth] = g_rand_int(random) % LABELS;
	}
	return paths;
}

static void check_path(const struct call_tree *tree, const struct paths *paths, size_t path)
{
	uint32_t node = paths->ends[path];

	for (size_t depth = paths->lengths[path]; depth; depth--) {
		const struct tree_node *found = &tree->nodes.items[node];
		uint64_t total = 0, self = 0;

		for (size_t i = 0; i < PATHS; i++) {
			if (paths->lengths[i] < depth ||
			    memcmp(paths->labels[i], paths->labels[path],
				   depth * sizeof(uint32_t)) != 0)
				continue;
			total += paths->amounts[i].period;
			self += paths->lengths[i] == depth ? paths->amounts[i].period : 0;
		}
		assert_int_equal(found->label, paths->labels[path][depth - 1]);
		assert_int_equal(found->total.period, total);
		assert_int_equal(found->self.period, self);
		node = found->parent;
	}
	assert_int_equal(node, TREE_ROOT);
}

static void check_tree(const struct call_tree *tree, const struct paths *paths)
{
	assert_int_equal(tree->nodes.items[TREE_ROOT].total.samples, PATHS);
	for (size_t i = 0; i < PATHS; i++)
		check_path(tree, paths, i);
}

static void test_paths_that_are_added_one_by_one(void **state)
{
	struct paths paths = random_paths();
	AUTO(call_tree_clear) struct call_tree tree = { 0 };

	for (size_t i = 0; i < PATHS; i++)
		paths.ends[i] =
			call_tree_add(&tree, paths.labels[i], paths.lengths[i], paths.amounts[i]);
	call_tree_link(&tree, 0);
	check_tree(&tree, &paths);
	vec_for_each(node, &tree.nodes) {
		if (node->next_sibling != TREE_ROOT)
			assert_true(node->total.period >=
				    tree.nodes.items[node->next_sibling].total.period);
	}
}

static void test_paths_that_are_merged_at_once(void **state)
{
	static const uint32_t ranks[LABELS] = { 0, 1, 2 };
	struct paths paths = random_paths();
	AUTO(vec_clear) tree_link_list apart = { 0 };

	vec_push(&apart, (struct tree_link){ UINT32_MAX });
	for (uint32_t i = 0; i < PATHS; i++) {
		for (size_t depth = 0; depth < paths.lengths[i]; depth++) {
			vec_push(&apart,
				 (struct tree_link){ paths.ends[i], paths.labels[i][depth] });
			paths.ends[i] = (uint32_t)apart.count - 1;
		}
	}
	g_autofree uint32_t *merged = g_new(uint32_t, apart.count);
	AUTO(call_tree_clear)
	struct call_tree tree = call_tree_merge(&apart, ranks, LABELS, merged);

	for (uint32_t i = 0; i < PATHS; i++) {
		paths.ends[i] = merged[paths.ends[i]];
		amount_add(&tree.nodes.items[paths.ends[i]].self, paths.amounts[i]);
	}
	call_tree_sum(&tree);
	check_tree(&tree, &paths);
	vec_for_each(node, &tree.nodes) {
		if (node->next_sibling != TREE_ROOT)
			assert_true(node->label < tree.nodes.items[node->next_sibling].label);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_paths_that_are_added_one_by_one),
		cmocka_unit_test(test_paths_that_are_merged_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
