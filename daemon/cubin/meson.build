line_table = declare_dependency(
  link_with: static_library('line-table', 'line_table.c', include_directories: root_include),
  include_directories: root_include,
)

# Debian's libdwarf has no .pc file. Never add libdw: the two export the same names.
libdwarf = dependency('libdwarf', method: 'pkg-config', required: false, include_type: 'system')
if not libdwarf.found()
  libdwarf = declare_dependency(
    dependencies: cc.find_library('dwarf', has_headers: 'libdwarf/libdwarf.h'),
    compile_args: '-isystem/usr/include/libdwarf',
  )
endif

pcsamp_cubin = executable(
  'pcsamp-cubin',
  'confine.c',
  'cubin.c',
  'debug_object.c',
  'input.c',
  'line_map.c',
  'line_program.c',
  'line_rows.c',
  'listing.c',
  'main.c',
  'name_base.c',
  'pool.c',
  'table_writer.c',
  dependencies: [libdwarf, libelf, line_table, protocol_guest],
  install: true,
)
