#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/macros.h"
#include "sample/overtaken.h"

#define KERNEL ((uint64_t)PERF_CONTEXT_KERNEL)
#define USER ((uint64_t)PERF_CONTEXT_USER)
#define DISPATCHER 0xffffffff81000010
#define ENTRY 0xffffffff81000020
#define IN_READ 0xffffffff81000030

static struct perf_sample late(const uint64_t *chain, size_t count)
{
	return (struct perf_sample){ .misc = PERF_RECORD_MISC_KERNEL,
				     .ip = DISPATCHER,
				     .chain = chain,
				     .chain_count = count };
}

static bool move(struct perf_sample *sample, uint64_t *room)
{
	struct architecture architecture = architecture_named("x86_64");

	return overtaken_move(&architecture, &(struct perf_event_attr){ 0 }, sample, 2, room);
}

static void test_it_goes_to_the_user_code_beneath(void **state)
{
	const uint64_t chain[] = { KERNEL, DISPATCHER, ENTRY, USER, 0x1000, 0x2000 };
	struct perf_sample sample = late(chain, ARRAY_LEN(chain));
	uint64_t room[8];

	assert_true(move(&sample, room));
	assert_int_equal(sample.ip, 0x1000);
	assert_int_equal(sample.misc, PERF_RECORD_MISC_USER);
	assert_int_equal(sample.marks, MARK_OVERTAKEN);
	assert_int_equal(sample.chain_count, 3);
	assert_memory_equal(sample.chain, chain + 3, 3 * sizeof(*chain));
}

static void test_it_goes_to_the_system_call_beneath(void **state)
{
	const uint64_t chain[] = { KERNEL, DISPATCHER, ENTRY, IN_READ, USER, 0x1000 };
	const uint64_t moved[] = { KERNEL, IN_READ, USER, 0x1000 };
	struct perf_sample sample = late(chain, ARRAY_LEN(chain));
	uint64_t room[8];

	assert_true(move(&sample, room));
	assert_int_equal(sample.ip, IN_READ);
	assert_int_equal(sample.misc, PERF_RECORD_MISC_KERNEL);
	assert_int_equal(sample.chain_count, ARRAY_LEN(moved));
	assert_memory_equal(sample.chain, moved, sizeof(moved));
}

static void test_without_user_frames_it_needs_the_ip_register(void **state)
{
	const uint64_t chain[] = { KERNEL, DISPATCHER, ENTRY }, ip = 0x1000;
	struct perf_sample sample = late(chain, ARRAY_LEN(chain));
	uint64_t room[8];

	assert_false(move(&sample, room));
	assert_int_equal(sample.ip, DISPATCHER);
	sample.user_regs = (struct sample_registers){ PERF_SAMPLE_REGS_ABI_64, 1 << 8, &ip };
	assert_true(move(&sample, room));
	assert_int_equal(sample.ip, 0x1000);
	assert_int_equal(sample.chain_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_it_goes_to_the_user_code_beneath),
		cmocka_unit_test(test_it_goes_to_the_system_call_beneath),
		cmocka_unit_test(test_without_user_frames_it_needs_the_ip_register),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
