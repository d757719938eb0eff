project(
  'cleanperf',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.62',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  # The oldest GLib that must do. This also keeps later ones from deprecating what it has.
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68',
  '-Wshadow',
  '-Wvla',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  # Callbacks take what their table dictates, and designated initialisers zero the rest.
  '-Wno-unused-parameter',
  '-Wno-missing-field-initializers',
  # gcc 12 takes a pointer that was returned through an argument for the argument's address.
  cc.get_supported_arguments(
    '-Wno-dangling-pointer',
    '-Wno-unterminated-string-initialization',
  ),
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

libraries = [dependency('threads'), dependency('dl', static: false)]
foreach name, version : {
  'glib-2.0': '2.68',
  'jansson': '2.13',
  'libelf': '0.183',
  'libdw': '0.183',
  'libtraceevent': '1.1',
  'libzstd': '1.4',
  'zlib': '1.2',
  'libdeflate': '1.9',
  'liblzma': '5.2',
  'libxxhash': '0.8',
  'libprotobuf-c': '1.3',
  'ncursesw': '6.0',
}
  libraries += dependency(name, version: '>=' + version, include_type: 'system')
endforeach

# It is loaded on first use, so only its headers are needed.
libraries += dependency('libcurl', version: '>=7.61', include_type: 'system').partial_dependency(
  compile_args: true,
  includes: true,
)

# Without one of these, its part is left out, and `cleanperf doctor` says so.
bpf_compiler = find_program('clang', native: true, version: '>=12', required: get_option('bpf'))
libbpf = dependency(
  'libbpf',
  version: '>=0.8',
  include_type: 'system',
  required: get_option('bpf').require(bpf_compiler.found()),
)
capstone = dependency(
  'capstone',
  version: '>=4.0',
  include_type: 'system',
  required: get_option('disassembly'),
)
pfm = cc.find_library(
  'pfm',
  has_headers: 'perfmon/pfmlib_perf_event.h',
  required: get_option('vendor_events'),
)
libraries += [libbpf, capstone, pfm, cc.find_library('m', static: false), cc.find_library('iberty')]
summary(
  {'BPF': libbpf.found(), 'Disassembly': capstone.found(), 'Vendor events': pfm.found()},
  bool_yn: true,
)

if not cc.has_header_symbol('linux/perf_event.h', 'PERF_FORMAT_LOST')
  error('the kernel headers (linux-libc-dev) must be those of Linux 6.0 or later')
endif

sources = []
subdir('src')

headers = include_directories('src')
core = declare_dependency(
  link_with: static_library('core', sources, include_directories: headers, dependencies: libraries),
  include_directories: headers,
  dependencies: libraries,
)
cleanperf = executable(
  'cleanperf',
  ['src/cli/main.c', get_option('portable') ? 'packaging/portable.c' : []],
  dependencies: core,
  install: true,
)

subdir('packaging')
subdir('tests/fuzz')

cmocka = dependency('cmocka', required: false)
if cmocka.found()
  subdir('tests/unit')
  subdir('tests/fake_host')
endif
