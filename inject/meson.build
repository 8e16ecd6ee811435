subdir('host')
if not have_cuda_headers
  subdir_done()
endif

inject_sources = host_sources + files(
  'collect/attachment.c',
  'collect/bursts.c',
  'collect/collector.c',
  'collect/progress.c',
  'collect/quiesce.c',
  'collect/sampling.c',
  'collect/spell.c',
  'cubin_trim.c',
  'cupti/candidates.c',
  'cupti/cupti.c',
  'cupti/driver.c',
  'cupti/libraries.c',
  'cupti/null_guard.c',
  'cupti/records.c',
  'cupti/sampler.c',
  'cupti/sampler_setup.c',
  'cupti/tracer.c',
  'entry.c',
  'environment.c',
  'headroom.c',
  'inbox.c',
  'leases.c',
  'log.c',
  'modules.c',
  'pauses.c',
  'send/courier.c',
  'send/dictionary.c',
  'send/encoder.c',
  'send/frames.c',
  'send/handshake.c',
  'send/link.c',
  'send/offers.c',
  'send/unsent.c',
  'stack/allowance.c',
  'stack/launches.c',
  'stack/nvtx.c',
  'stack/payloads.c',
  'stack/ranges.c',
  'stack/stacks.c',
  'stack/tree.c',
  'thread.c',
  'watch/callbacks.c',
  'watch/calls.c',
  'watch/captures.c',
  'watch/contexts.c',
  'watch/exposure.c',
  'watch/farewell.c',
  'watch/gate.c',
)
# utlist asserts, and a guest must not abort.
inject_c_args = ['-DNDEBUG']
inject_dependencies = [protocol_guest, cuda_headers, threads, dl]
inject_link_args = host_link_args + [
  '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  '-Wl,-z,nodelete',
  '-Wl,-z,defs',
  # Binding a function at its first call can take the loader's lock, on a thread of the job.
  '-Wl,-z,now',
]

libpcsamp = shared_module(
  'pcsamp',
  inject_sources,
  c_args: inject_c_args,
  dependencies: inject_dependencies,
  gnu_symbol_visibility: 'hidden',
  link_args: inject_link_args,
  link_depends: 'exports.map',
  install: true,
  install_dir: library_dir,
)
