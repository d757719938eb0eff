sources += files(
  'chain.c',
  'classifier.c',
  'context.c',
  'fold.c',
  'markers.c',
  'overtaken.c',
  'rules.c',
  'trace_context.c',
  'wait.c',
)
