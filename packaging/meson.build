datadir = get_option('datadir')
install_data('completion.bash', rename: 'cleanperf', install_dir: datadir / 'bash-completion/completions')
install_data('completion.zsh', rename: '_cleanperf', install_dir: datadir / 'zsh/vendor-completions')

configure_file(
  input: 'cleanperf-agent.service',
  output: 'cleanperf-agent.service',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)

if meson.can_run_host_binaries()
  custom_target(
    'manual',
    output: 'man1',
    depend_files: 'general.roff',
    command: [find_program('make-manual'), cleanperf, '@OUTPUT@'],
    install: true,
    install_dir: get_option('mandir'),
  )
endif
