// A profile that is fed samples as they come, as the recorder's is.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "binary/binaries.h"
#include "perfdata/sample.h"
#include "profile/profile.h"

enum {
	TASKS = 100
};

static size_t entries_of_alike_tasks(const struct profile_options *options)
{
	struct recorded_event event = { .attr = { .type = PERF_TYPE_SOFTWARE,
						  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID,
						  .sample_period = 1 },
					.name = "cpu-clock" };
	struct recording *recording = recording_create_live(&event, 1, &(struct features){ 0 });
	struct binaries *pool;

	assert_null(binaries_create(&(struct binaries_options){ 0 }, &pool));
	struct profile *profile = profile_create_live(recording, pool, NULL, options);

	for (int task = 1; task <= TASKS; task++) {
		struct perf_sample sample = {
			.misc = PERF_RECORD_MISC_USER, .ip = 0x1000, .pid = task, .tid = task
		};
		uint64_t record[8];

		profile_feed(profile, record, sample_encode(&event.attr, &sample, record));
	}
	size_t count = profile->entries.count;

	profile_destroy(profile);
	binaries_destroy(pool);
	recording_close(recording);
	return count;
}

static void test_new_tasks_add_no_entries_where_tasks_are_ignored(void **state)
{
	assert_int_equal(entries_of_alike_tasks(&(struct profile_options){ 0 }), TASKS);
	assert_int_equal(entries_of_alike_tasks(&(struct profile_options){ .ignore_tasks = true }),
			 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_new_tasks_add_no_entries_where_tasks_are_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
