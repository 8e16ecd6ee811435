host_python_sources = files(
  'python/find.c',
  'python/fingerprint.c',
  'python/key.c',
  'python/layout.c',
  'python/line.c',
  'python/quick_hash.c',
  'python/string.c',
  'python/walk.c',
)
host_native_sources = files(
  'native/describe.c',
  'native/image.c',
  'native/imports.c',
  'native/library_file.c',
  'native/loader.c',
  'native/mappings.c',
  'native/search_path.c',
  'native/symbol_index.c',
  'native/unwind_tables.c',
  'native/walk.c',
)
# A private copy of libgcc's unwinder, which then asks native/unwind_tables.c and cannot abort.
host_link_args = ['-static-libgcc', '-Wl,--wrap=abort']
host_sources = host_python_sources + host_native_sources
