unit_tests += files('test_chain.c', 'test_context.c', 'test_overtaken.c')
