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
