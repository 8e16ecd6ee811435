check = dependency('check')

# Every Check program supplies add_tests() and gets its main() from here.
check_main = declare_dependency(
  link_with: static_library(
    'check-main',
    'unit/check_main.c',
    include_directories: root_include,
    dependencies: check,
  ),
  include_directories: root_include,
  dependencies: check,
)

subdir('cubin')
if have_cuda_headers
  subdir('sim')
endif
