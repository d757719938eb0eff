unit_tests += files('test_drain.c', 'test_queue.c', 'test_series.c', 'test_softirq_history.c')
