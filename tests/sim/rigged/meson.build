rigged_link_args = []
foreach name : ['malloc', 'calloc', 'realloc', 'strdup', 'pthread_create', 'clock_gettime', 'open64']
  rigged_link_args += '-Wl,--wrap=' + name
endforeach

sim_rigged = shared_module(
  'pcsamp-rigged',
  inject_sources,
  'wrappers.c',
  c_args: [inject_c_args, '-DPCSAMP_HASTE=50'],
  dependencies: inject_dependencies,
  gnu_symbol_visibility: 'hidden',
  link_args: [inject_link_args, rigged_link_args],
)
