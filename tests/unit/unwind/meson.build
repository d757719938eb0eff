unit_tests += files('test_frame.c')
