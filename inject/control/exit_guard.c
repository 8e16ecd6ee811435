#include "inject/control/exit_guard.h"

#include "inject/host/native/loader.h"
#include "inject/thread.h"

#include <stdlib.h>

static const int64_t WAIT_MAX = 30 * SECOND;

bool exit_guard_enter(struct exit_guard *guard)
{
    guard->setting_up = true;
    if (guard->exiting) {
        guard->setting_up = false;
        return false;
    }
    loader_enter();
    return true;
}

void exit_guard_leave(struct exit_guard *guard)
{
    loader_leave();
    atexit(guard->at_exit);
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
