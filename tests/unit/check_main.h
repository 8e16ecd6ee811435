#ifndef PCSAMP_CHECK_MAIN_H
#define PCSAMP_CHECK_MAIN_H

#include <check.h>

/* Adds a program's tests to its one test case. Each Check program defines this. */
void add_tests(TCase *tests);

#endif
