# What the injected library may link: libc alone, and nothing that aborts.
guest_library = static_library(
  'pcsamp-guest',
  'base/buffer.c',
  'base/error.c',
  include_directories: root_include,
  dependencies: msgpack_headers,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
protocol_guest = declare_dependency(
  link_with: guest_library,
  include_directories: root_include,
  dependencies: msgpack_headers,
)
