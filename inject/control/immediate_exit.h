/*
 * _exit() and quick_exit() run no handler of atexit(), and yet are how Python's multiprocessing
 * workers and many forked children end normally. This catches those calls, as far as the program
 * itself or its libpython makes them.
 */
#ifndef PCSAMP_INJECT_CONTROL_IMMEDIATE_EXIT_H
#define PCSAMP_INJECT_CONTROL_IMMEDIATE_EXIT_H

/* Call it once, within the loader's guard. `before` may get called from a signal handler. */
void immediate_exit_watch(void (*before)(void));

#endif
