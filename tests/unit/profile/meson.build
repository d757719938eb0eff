unit_tests += files('test_aggregate.c')
