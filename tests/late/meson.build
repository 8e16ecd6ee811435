shared_module('late', 'late.c', dependencies: dl)
