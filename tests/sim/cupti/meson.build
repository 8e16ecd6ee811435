# A directory of their own keeps these off the job's search path.
sim_cupti = shared_library(
  'cupti',
  'activity.c',
  'buffers.c',
  'callbacks.c',
  'control.c',
  'hardware.c',
  'library.c',
  'names.c',
  'pending.c',
  'probe_api.c',
  'resources.c',
  'results.c',
  'sampler.c',
  'sampling_api.c',
  'settings.c',
  soversion: '13',
  dependencies: [sim_driver, sim_hash],
  gnu_symbol_visibility: 'hidden',
  # Read-only imports are the harder case for the library's guard.
  link_args: '-Wl,-z,relro,-z,now',
)
sim_nvperf = shared_library('nvperf_host', 'nvperf_host.c')
