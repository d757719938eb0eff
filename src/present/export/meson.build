sources += files(
  'counters_csv.c',
  'encoding.c',
  'firefox.c',
  'firefox_thread.c',
  'flame_svg.c',
  'folded.c',
  'profile_summary.c',
  'palette.c',
  'pprof.c',
  'svg.c',
)
sources += custom_target(
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [
    find_program('protoc-c', native: true),
    '--proto_path=@CURRENT_SOURCE_DIR@',
    '--c_out=@OUTDIR@',
    '@INPUT@',
  ],
)
