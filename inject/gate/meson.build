driver_functions = custom_target(
  output: 'driver_functions.inc',
  command: [files('list-functions'), cc.cmd_array(), cuda_args],
  capture: true,
)

# It asks for no symbol version, so it loads beside any C library. gate.h has the other reasons.
libpcsamp_gate = shared_module(
  'pcsamp-gate',
  'calls.c',
  'entries.c',
  'loader.c',
  'sanitizer.c',
  'stubs.S',
  driver_functions,
  c_args: ['-ffreestanding', '-fno-stack-protector'],
  include_directories: root_include,
  gnu_symbol_visibility: 'hidden',
  link_args: [
    '-nostdlib',
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,--no-as-needed,-l:libdl.so.2,-Bsymbolic,-z,now',
  ],
  link_depends: 'exports.map',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: library_staging_dir,
)
