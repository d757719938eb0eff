# Each folder uses only those listed before it.
foreach folder : [
  'base',
  'perfdata',
  'host',
  'host/process',
  'host/ring',
  'host/bpf',
  'binary',
  'tasks',
  'disasm',
  'unwind',
  'sample',
  'sample/skid',
  'sample/repair',
  'events',
  'profile',
  'store',
  'query',
  'query/statistics',
  'query/annotate',
  'query/compare',
  'query/timeline',
  'capture',
  'capture/live',
  'capture/waits',
  'count',
  'present',
  'present/records',
  'present/counts',
  'present/plan',
  'present/code',
  'present/export',
  'present/compare',
  'present/page',
  'present/browser',
  'cli',
  'cli/stat',
  'cli/diff',
  'cli/compare',
  'cli/record',
  'cli/views',
]
  subdir(folder)
endforeach

version = configuration_data()
version.set_quoted('CLEANPERF_VERSION', meson.project_version())
configure_file(output: 'version.h', configuration: version)
