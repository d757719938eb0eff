// An aggregate that is written out by hand, as a profile, a table and an aggregate again.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "profile/aggregate/aggregate.h"
#include "query/table.h"

struct opened {
	struct recording *description;
	struct profile *profile;
};

static void add_stack(struct aggregate *aggregate, const char *path, uint64_t samples)
{
	g_auto(GStrv) names = g_strsplit(path, ";", -1);
	struct aggregate_origin origin = { aggregate_text(aggregate, "cpu-clock"),
					   aggregate_text(aggregate, "app"),
					   aggregate_text(aggregate, "user") };
	uint32_t node = AGGREGATE_ROOT;

	for (char **name = names; *name; name++) {
		struct aggregate_frame frame = { .function = aggregate_text(aggregate, *name),
						 .binary = origin.comm,
						 .path = origin.comm };

		node = aggregate_node(aggregate, node, set_intern(&aggregate->frames, &frame));
	}
	uint32_t entry = aggregate_entry(aggregate, set_intern(&aggregate->origins, &origin), node);

	aggregate_add_samples(aggregate,
			      (struct aggregate_row){ { .entry = entry }, samples, 10 * samples });
}

static struct aggregate *example(void)
{
	struct aggregate *aggregate = aggregate_create(false);

	aggregate_add_event(aggregate,
			    &(struct aggregate_event){ aggregate_text(aggregate, "cpu-clock"),
						       .type = PERF_TYPE_SOFTWARE,
						       .traits = EVENT_HAS_STACKS });
	add_stack(aggregate, "main;parse", 1);
	add_stack(aggregate, "main;sort;sort;sort", 2);
	add_stack(aggregate, "main;sort;compare", 4);
	add_stack(aggregate, "main;parse;compare", 8);
	add_stack(aggregate, "main;parse", 16);
	return aggregate;
}

static struct opened open_profile(const struct aggregate *aggregate)
{
	struct opened opened = { aggregate_describe(aggregate, NULL) };

	assert_null(profile_from_aggregate(
		aggregate, NULL, opened.description,
		&(struct profile_options){ .callers = true, .splits_core_types = true },
		&opened.profile));
	return opened;
}

static void opened_clear(struct opened *opened)
{
	profile_destroy(opened->profile);
	recording_close(opened->description);
}

static void check_table(const struct profile *profile, uint64_t copies)
{
	static const struct {
		const char *name;
		uint64_t self, children;
	} rows[] = {
		{ "main", 0, 31 }, { "parse", 17, 25 }, { "compare", 12, 12 }, { "sort", 2, 6 }
	};
	struct table_options options = { .children = true };

	assert_null(sort_order_parse("symbol", PROFILE_SAMPLES, &options.order));
	AUTO(view_destroyp) struct view *view = view_create(profile, &(struct view_filter){ 0 });
	AUTO(table_destroyp) struct table *table = table_build(view, &options);

	assert_int_equal(table->rows.count, ARRAY_LEN(rows));
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		const struct row *row = &table->rows.items[i];

		assert_string_equal(profile_function_of(profile, row->frame)->name, rows[i].name);
		assert_int_equal(row->self.samples, copies * rows[i].self);
		assert_int_equal(row->children.period, 10 * copies * rows[i].children);
	}
}

static void test_a_caller_counts_each_sample_once(void **state)
{
	AUTO(aggregate_destroyp) struct aggregate *aggregate = example();
	AUTO(opened_clear) struct opened opened = open_profile(aggregate);

	check_table(opened.profile, 1);
}

static void test_profiles_add_up_in_one_tree_that_outlives_them(void **state)
{
	AUTO(aggregate_destroyp) struct aggregate *sum = aggregate_create(false);

	for (int copy = 0; copy < 3; copy++) {
		AUTO(aggregate_destroyp) struct aggregate *part = example();
		AUTO(opened_clear) struct opened opened = open_profile(part);

		aggregate_add_profile(sum, opened.profile,
				      &(struct aggregate_addition){ aggregate_source(
					      sum, "host", (const char *[]){ NULL }) });
	}
	AUTO(opened_clear) struct opened opened = open_profile(sum);

	assert_int_equal(sum->nodes.count, 7);
	check_table(opened.profile, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_caller_counts_each_sample_once),
		cmocka_unit_test(test_profiles_add_up_in_one_tree_that_outlives_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
