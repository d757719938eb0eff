sources += files(
  'error.c',
  'index.c',
  'io.c',
  'json.c',
  'out.c',
  'output_file.c',
  'parallel.c',
  'progress.c',
  'text.c',
  'vec.c',
)
