unit_tests += files('test_trees.c')
