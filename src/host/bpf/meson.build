# BPF bytecode is the same for every little-endian CPU, and libbpf fits it to the running kernel.
if libbpf.found()
  foreach name : ['hook', 'accounting', 'python', 'waits', 'walk']
    bytecode = custom_target(
      input: name + '.bpf.c',
      output: name + '.bpf.o',
      depfile: name + '.bpf.d',
      command: [
        bpf_compiler,
        # Linux 5.10 lacks the atomics of later instruction sets.
        ['-target', 'bpf', '-mcpu=v2', '-O2', '-g', '-Wall', '-Werror'],
        '-fdebug-prefix-map=@BUILD_ROOT@=.',
        ['-I', meson.current_source_dir() / 'include'],
        ['-idirafter', libbpf.get_variable('includedir'), '-idirafter', '/usr/include'],
        ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
      ],
    )
    sources += custom_target(
      input: bytecode,
      output: name + '.bpf.h',
      command: [find_program('embed'), '@INPUT@'],
      capture: true,
    )
  endforeach
endif
sources += files('hooks.c', 'accounting.c', 'targets.c', 'waits.c', libbpf.found() ? 'programs.c' : 'programs_absent.c')
