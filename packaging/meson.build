meson.add_install_script('publish-libraries', get_option('prefix') / library_staging_dir)

bash_completions = get_option('datadir') / 'bash-completion/completions'
install_data('completion/pcsampctl.bash', install_dir: bash_completions, rename: 'pcsampctl')
foreach program : ['pcsampd', 'pcsamp-cubin', 'pcsamp-exporter']
  install_symlink(program, install_dir: bash_completions, pointing_to: 'pcsampctl')
endforeach
install_data(
  'completion/pcsampctl.zsh',
  install_dir: get_option('datadir') / 'zsh/site-functions',
  rename: '_pcsampctl',
)

# systemd looks below these two prefixes only, and there in lib/ whatever libdir is.
is_system_prefix = get_option('prefix') in ['/usr', '/usr/local']
if not get_option('service').disable_auto_if(not is_system_prefix).allowed()
  subdir_done()
endif

foreach unit : ['pcsampd.service', 'pcsamp-exporter.service']
  configure_file(
    input: 'service/@0@.in'.format(unit),
    output: unit,
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: 'lib/systemd/system',
  )
endforeach
install_data(
  'service/pcsampd.socket',
  'service/pcsampd-producers.socket',
  install_dir: 'lib/systemd/system',
)
install_data('service/sysusers.conf', install_dir: 'lib/sysusers.d', rename: 'pcsampd.conf')
install_data('service/tmpfiles.conf', install_dir: 'lib/tmpfiles.d', rename: 'pcsampd.conf')
meson.add_install_script('service/install-config')
