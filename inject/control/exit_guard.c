#include "inject/control/exit_guard.h"

#include "inject/loader/loader.h"
#include "inject/util/thread.h"

#include <stddef.h>

static const int64_t WAIT_MAX = 30 * SECOND;

/* The C++ ABI's atexit(). With an owner of its own, a handler can be taken off the list again. */
int __cxa_atexit(void (*handler)(void *), void *argument, void *owner);
void __cxa_finalize(void *owner);

static _Thread_local bool renewing;

static void run_at_exit(void *guard)
{
    if (!renewing)
        ((struct exit_guard *)guard)->at_exit();
}

/* Adding one more each time would grow the list for as long as the job runs. */
static void renew_handler(struct exit_guard *guard)
{
    renewing = true;
    __cxa_finalize(guard);
    renewing = false;
    __cxa_atexit(run_at_exit, guard, guard);
}

bool exit_guard_enter(struct exit_guard *guard)
{
    /* First, as a constructor that exits holds the loader's lock, and would wait for us. */
    loader_enter();
    guard->setting_up = true;
    if (guard->exiting) {
        guard->setting_up = false;
        loader_leave();
        return false;
    }
    return true;
}

void exit_guard_leave(struct exit_guard *guard)
{
    /* First, or a child could inherit the lock of the handlers' list. */
    renew_handler(guard);
    loader_leave();
    guard->setting_up = false;
}

void exit_guard_await(struct exit_guard *guard)
{
    int64_t deadline = clock_monotonic() + WAIT_MAX;

    if (atomic_exchange(&guard->exiting, true))
        return;
    while (guard->setting_up && clock_monotonic() < deadline)
        thread_sleep(200 * MICROSECOND);
}
