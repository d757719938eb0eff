unit_tests = []
foreach area : [
  'base',
  'perfdata',
  'tasks',
  'unwind',
  'runtime',
  'sample',
  'skid',
  'repair',
  'events',
  'profile',
  'query',
  'statistics',
  'capture',
  'count',
  'compare',
]
  subdir(area)
endforeach

foreach source : unit_tests
  name = fs.stem(source)
  test(name, executable(name, source, dependencies: [core, cmocka], build_by_default: false))
endforeach
