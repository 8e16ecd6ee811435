scenarios = [
  'bursts',
  'collection',
  'commands',
  'cubins',
  'harmless',
  'health',
  'labels',
  'protocol',
  'replay',
  'run',
  'slices',
  'tier_library',
  'tier_policy',
  'troubles',
  'windows',
]
if get_option('b_sanitize') == 'none'
  scenarios += 'packaging'
endif

foreach name : scenarios
  test(
    name,
    python,
    args: files('test_@0@.py'.format(name)),
    depends: [pcsampd, pcsampctl, pcsamp_cubin, have_cuda_headers ? [libpcsamp, sim_targets] : []],
    env: test_env,
    # It installs from this build directory, and builds another.
    is_parallel: name != 'packaging',
    protocol: 'tap',
    suite: 'scenario',
    timeout: 600,
  )
endforeach
