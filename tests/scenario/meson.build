# Those that run the real library also run under ThreadSanitizer.
library_scenarios = [
  'alternate',
  'attach',
  'bursts',
  'collection',
  'cross_check',
  'duty',
  'faults',
  'harmless',
  'idle_threads',
  'leases',
  'life',
  'overhead',
  'past',
  'restarts',
  'source_sending',
  'stacks',
  'survival',
  'tier_library',
  'troubles',
  'ungated',
  'utilization',
]
scenarios = library_scenarios + [
  'activation',
  'commands',
  'compiled',
  'config',
  'copies',
  'coverage',
  'defaults',
  'cubins',
  'damage',
  'doctor',
  'doctor_command',
  'file_ids',
  'forgetting',
  'frames',
  'graph_origins',
  'health',
  'history',
  'idle',
  'idle_views',
  'kills',
  'labels',
  'limits',
  'orders',
  'protocol',
  'reconnect',
  'replay',
  'run',
  'shapes',
  'slices',
  'source_keeping',
  'steps',
  'tier_policy',
  'timeline',
  'users',
  'windows',
]
unsanitized_scenarios = [
  'awkward_stacks',
  'choice',
  'clock',
  'endurance',
  'idle_python',
  'loading',
  'packaging',
  'preload',
  'python',
  'pytorch',
]
if get_option('b_sanitize') == 'none'
  scenarios += unsanitized_scenarios
endif
# The library must be harmless as it is shipped, and bounds on memory mean most with the C library's allocator.
plain_scenarios = library_scenarios + unsanitized_scenarios + ['limits', 'timeline']

print_launches = executable(
  'print-launches',
  'print_launches.c',
  '../../client/facts/achieved.c',
  '../../client/facts/evidence.c',
  '../../client/facts/launches.c',
  '../../client/facts/occupancy.c',
  objects: pcsampctl.extract_objects('facts/format1.c', 'facts/health_sum.c', 'facts/read.c', 'input/profile_file.c'),
  dependencies: protocol_host,
)

if have_cuda_headers and meson.get_compiler('c').has_header('cuda_occupancy.h', dependencies: cuda_headers)
  test(
    'occupancy',
    executable(
      'test_occupancy',
      ['test_occupancy.c', '../../client/facts/occupancy.c'],
      dependencies: [check_main, cuda_headers],
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'unit',
  )
endif

foreach name : scenarios
  suites = ['scenario']
  suites += name in library_scenarios ? ['library'] : []
  suites += name not in plain_scenarios or name == 'faults' ? ['sanitized'] : []
  suites += name == 'endurance' ? ['long'] : []
  test(
    name,
    python,
    args: files('test_@0@.py'.format(name)),
    depends: [pcsampd, pcsampctl, pcsamp_cubin, print_launches, sim_nvml_built, have_cuda_headers ? [libpcsamp, old_glibc, sim_targets] : []],
    env: test_env,
    protocol: 'tap',
    priority: name in ['attach', 'endurance', 'faults', 'leases', 'loading', 'pytorch', 'survival'] ? 1 : 0,
    suite: suites,
    timeout: 600,
  )
endforeach
