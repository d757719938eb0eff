sources += files(
  'hotspot/code.c',
  'hotspot/frames.c',
  'hotspot/hotspot.c',
  'hotspot/methods.c',
  'hotspot/tables.c',
  'memory.c',
  'node.c',
  'python/build.c',
  'python/code.c',
  'python/python.c',
  'python/stacks.c',
  'runtimes.c',
)
