sim_injector = shared_module('injector', 'injector.c', dependencies: [cuda_headers, dl, threads])
sim_test_env = test_env + {
  'TEST_CUBIN': meson.project_source_root() / 'tests/cubin/fixtures/basic.sm_90.cubin',
  'TEST_NVPERF': sim_nvperf.full_path(),
}

foreach name : ['sampling', 'tracing']
  test(
    'sim-' + name,
    executable(
      'test-' + name,
      'test_@0@.c'.format(name),
      'fixture.c',
      link_with: sim_cupti,
      dependencies: [check_main, sim_driver],
      # RPATH, unlike RUNPATH, wins over an LD_LIBRARY_PATH that holds the real libraries.
      link_args: '-Wl,--disable-new-dtags',
    ),
    depends: sim_targets,
    env: sim_test_env,
    protocol: 'tap',
    suite: 'sim',
  )
endforeach

foreach name : ['job', 'rules']
  test(
    'sim-' + name,
    python,
    args: files('test_@0@.py'.format(name)),
    depends: [sim_targets, sim_injector],
    env: sim_test_env,
    protocol: 'tap',
    suite: 'sim',
    timeout: 300,
  )
endforeach
