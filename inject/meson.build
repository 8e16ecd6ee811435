if not have_cuda_headers
  subdir_done()
endif

libpcsamp = shared_module(
  'pcsamp',
  'collect/bursts.c',
  'collect/callbacks.c',
  'collect/collector.c',
  'collect/contexts.c',
  'collect/cupti.c',
  'collect/driver.c',
  'collect/gate.c',
  'collect/libraries.c',
  'collect/sampler.c',
  'collect/sampler_setup.c',
  'collect/tracer.c',
  'collect/wind_down.c',
  'cubin_trim.c',
  'entry.c',
  'inbox.c',
  'leases.c',
  'log.c',
  'modules.c',
  'send/courier.c',
  'send/dictionary.c',
  'send/encoder.c',
  'send/handshake.c',
  'send/link.c',
  'send/offers.c',
  'thread.c',
  # utlist asserts, and a guest must not abort.
  c_args: '-DNDEBUG',
  dependencies: [protocol_guest, cuda_headers, threads, dl],
  gnu_symbol_visibility: 'hidden',
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,-z,nodelete',
    '-Wl,-z,defs',
  ],
  link_depends: 'exports.map',
  install: true,
  install_dir: library_dir,
)
