sources += files('poller.c', 'snapshot.c', 'source.c')
