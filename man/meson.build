scdoc = find_program('scdoc', required: false, disabler: true)

foreach page : [
  'libpcsamp.7',
  'pcsamp-cubin.1',
  'pcsamp-exporter.8',
  'pcsampctl.1',
  'pcsampd.8',
  'pcsampd.conf.5',
]
  custom_target(
    page,
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach
