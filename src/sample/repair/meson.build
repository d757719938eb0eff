sources += files('branch_targets.c', 'repair.c')
