sources += files(
  'cpu_list.c',
  'kernel.c',
  'machine.c',
  'sysfs.c',
  'trace_probe.c', 'tracefs.c',
)
