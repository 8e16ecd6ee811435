foreach name : ['ingest', 'report', 'settings', 'wire']
  test(
    name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [check_main, daemon_core]),
    env: test_env,
    protocol: 'tap',
    suite: 'unit',
    timeout: 300,
  )
endforeach

if libcupti_path != ''
  test(
    'null_guard',
    executable(
      'test_null_guard',
      ['test_null_guard.c', '../../inject/cupti/null_guard.c'],
      dependencies: [check_main, dl],
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'unit',
  )
endif
