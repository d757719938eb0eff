sources += files('history.c', 'snapshot.c', 'space.c', 'tasks.c')
