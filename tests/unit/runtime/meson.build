unit_tests += files('test_python_stacks.c')
