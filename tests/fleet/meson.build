fleet_env = test_env + {
  'PYTHONPATH': ':'.join(
    meson.project_source_root() / 'tests/lib',
    meson.project_source_root() / 'tests/scenario',
    meson.project_source_root() / 'tests/views',
  ),
}
names = ['exporter', 'facts', 'layout', 'merge', 'metrics', 'ranks', 'remote']
if get_option('b_sanitize') == 'none'
  names += ['large', 'servers']
endif

foreach name : names
  test(
    name,
    python,
    args: files('test_@0@.py'.format(name)),
    depends: [pcsampd, pcsampctl, pcsamp_cubin, pcsamp_exporter, have_cuda_headers ? [libpcsamp, sim_targets] : []],
    env: fleet_env,
    priority: name in ['large', 'remote'] ? 1 : 0,
    protocol: 'tap',
    # The exporter has threads, so it runs under ThreadSanitizer too.
    suite: name == 'exporter' ? ['scenario', 'fleet', 'library'] : ['scenario', 'fleet'],
    timeout: 600,
  )
endforeach
