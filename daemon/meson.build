subdir('cubin')
