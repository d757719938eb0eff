sources += files('paired.c', 'statistics.c')
