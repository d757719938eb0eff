unit_tests += files('test_aggregate.c', 'test_live.c', 'test_stacks.c')
