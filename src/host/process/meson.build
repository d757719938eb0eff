sources += files('limits.c', 'control.c', 'proc.c', 'signals.c', 'target.c', 'workload.c')
