/*
 * Keeps the job's exit and CUPTI's setup apart. CUPTI registers exit handlers as it is loaded,
 * initialized and first asked to sample, and a call after they have run crashes the job. So no such
 * step begins once the job exits, an exit waits for one that has, and each ends by registering the
 * library's own handler anew, which then runs first. CUPTI also calls the loader in these steps, so
 * a fork waits for them too.
 */
#ifndef PCSAMP_INJECT_CONTROL_EXIT_GUARD_H
#define PCSAMP_INJECT_CONTROL_EXIT_GUARD_H

#include <stdatomic.h>
#include <stdbool.h>

/* Fill in the first two fields, and zero the rest. */
struct exit_guard {
    void (*at_exit)(void);
    void (*at_immediate_exit)(void); /* see immediate_exit.h */
    atomic_bool setting_up;
    atomic_bool exiting;
};

/* Around a step, on one thread. False if the job is exiting, and then the step must not be taken.
 */
bool exit_guard_enter(struct exit_guard *guard);
void exit_guard_leave(struct exit_guard *guard);
/* On the exiting thread, as early as it can. The wait has a limit. */
void exit_guard_await(struct exit_guard *guard);

#endif
