unit_tests += files('test_paired.c', 'test_statistics.c')
