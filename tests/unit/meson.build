foreach name : ['gzip', 'ingest', 'timestamp', 'readings', 'report', 'settings', 'wire']
  test(
    name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [check_main, daemon_core]),
    env: test_env,
    protocol: 'tap',
    suite: 'unit',
    timeout: 300,
  )
endforeach

test(
  'profile',
  executable(
    'test_profile',
    ['test_profile.c', '../../client/input/names/function.c'],
    dependencies: [check_main, protocol_host],
  ),
  env: test_env,
  protocol: 'tap',
  suite: 'unit',
  timeout: 300,
)

test(
  'names',
  executable(
    'test_names',
    ['test_names.c', '../../client/input/filter.c', '../../client/input/names.c', names_sources],
    dependencies: [check_main, protocol_host],
  ),
  env: test_env,
  protocol: 'tap',
  suite: 'unit',
  timeout: 300,
)

# Parts of the other programs, each compiled on its own.
parts = {
  'library_file': files(
    '../../inject/loader/image.c',
    '../../inject/loader/library_file.c',
    '../../inject/loader/loader.c',
    '../../inject/loader/mappings.c',
    '../../inject/loader/search_path.c',
  ),
  'budget': '../../inject/control/budget.c',
  'loader': '../../inject/loader/loader.c',
  'offers': files(
    '../../inject/cubin/cubin_trim.c',
    '../../inject/cubin/modules.c',
    '../../inject/link/link.c',
    '../../inject/link/own_socket.c',
    '../../inject/send/offers.c',
    '../../inject/util/log.c',
  ),
  'alternation': '../../inject/control/alternation.c',
  'overhead': ['../../inject/control/overhead.c', '../../inject/hooks/slowdown.c', '../../inject/cupti/streams.c'],
  'permission': '../../client/doctor/permission.c',
  'stack': ['../../inject/stack/unwind_budget.c', '../../inject/stack/launches.c'],
}
foreach name, source : parts
  test(
    name,
    executable(
      'test_' + name,
      ['test_@0@.c'.format(name), source],
      dependencies: [check_main, cuda_headers, dl, protocol_guest, threads],
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'unit',
  )
endforeach

copier = shared_module('copier', 'copier.c', gnu_symbol_visibility: 'default', override_options: ['b_sanitize=none'])
large_blocks = static_library(
  'large_blocks',
  ['../../inject/cupti/large_blocks.c', '../../inject/loader/imports.c', parts['loader']],
  dependencies: protocol_guest,
  pic: true,
)
# In the second, as in Debian's Python, the address of free is a stub of the program's.
foreach name, flags : {'large_blocks': [], 'large_blocks_without_pie': ['-fno-pie', '-no-pie']}
  test(
    name,
    executable(
      'test_' + name,
      'test_large_blocks.c',
      link_with: large_blocks,
      c_args: flags,
      link_args: flags,
      dependencies: [check_main, dl, protocol_guest],
    ),
    depends: copier,
    env: {'PCSAMP_COPIER': copier.full_path()},
    protocol: 'tap',
    suite: 'unit',
  )
endforeach

# The toolkit's CUPTI is for the machine that builds.
if libcupti_path != '' and not meson.is_cross_build()
  test(
    'null_guard',
    executable(
      'test_null_guard',
      [
        'test_null_guard.c',
        '../../inject/cupti/null_guard.c',
        '../../inject/loader/imports.c',
        parts['loader'],
      ],
      dependencies: [check_main, dl, protocol_guest],
    ),
    env: test_env,
    protocol: 'tap',
    suite: 'unit',
  )
endif
