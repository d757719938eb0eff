sources += files('options.c', 'sampling.c')
