sources += files('chain.c',
  'fold.c', 'classifier.c', 'context.c', 'markers.c', 'trace_context.c', 'wait.c')
