cubin_test_env = test_env + {
  'PCSAMP_CUBIN_FIXTURES': meson.current_source_dir() / 'fixtures',
  'PCSAMP_CUBIN_TABLES': meson.current_build_dir(),
}
cubin_trim_source = files('../../inject/cubin/cubin_trim.c')

fixture_tables = []
foreach name : ['basic', 'basic-plain', 'rdc']
  fixture_tables += custom_target(
    name + '.table',
    input: 'fixtures' / name + '.sm_90.cubin',
    output: name + '.table',
    command: [pcsamp_cubin, 'table'],
    feed: true,
    capture: true,
  )
endforeach

foreach name, sources : {'line_table': [], 'cubin_trim': cubin_trim_source}
  test(
    name,
    executable(
      'test_' + name,
      ['test_@0@.c'.format(name), 'samples.c', sources],
      dependencies: [check_main, line_table, protocol_guest],
    ),
    depends: fixture_tables,
    env: cubin_test_env,
    protocol: 'tap',
    suite: 'cubin',
    timeout: 300,
  )
endforeach

trim_cubin = executable(
  'trim-cubin',
  'trim_cubin.c',
  cubin_trim_source,
  dependencies: protocol_guest,
)

foreach name : ['compiled', 'lines', 'refusals']
  test(
    'cubin_' + name,
    python,
    args: files('test_@0@.py'.format(name)),
    depends: [pcsamp_cubin, trim_cubin],
    env: cubin_test_env,
    priority: name == 'compiled' ? 1 : 0,
    protocol: 'tap',
    suite: name == 'compiled' ? ['cubin', 'sanitized'] : 'cubin',
    timeout: 900,
  )
endforeach
