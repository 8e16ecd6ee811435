#include "inject/thread.h"

#include <signal.h>
#include <unistd.h>

bool thread_start(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}

void thread_park(void)
{
    for (;;)
        pause();
}

void thread_sleep(int64_t nanoseconds)
{
    struct timespec span = clock_timespec(nanoseconds);
    int cancelling;

    /* A job's thread that was cancelled in here would stay counted for good. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    nanosleep(&span, NULL);
    pthread_setcancelstate(cancelling, NULL);
}

bool lock_until(pthread_mutex_t *mutex, int64_t deadline)
{
    /* Polled: the timed lock follows the wall clock, and ThreadSanitizer knows no other. */
    while (pthread_mutex_trylock(mutex) != 0) {
        if (clock_monotonic() >= deadline)
            return false;
        thread_sleep(100 * MICROSECOND);
    }
    return true;
}

bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    struct timespec limit = clock_timespec(deadline);

    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &limit) == 0;
}

bool await_flag(const atomic_bool *flag, int64_t deadline)
{
    while (!*flag && clock_monotonic() < deadline)
        thread_sleep(200 * MICROSECOND);
    return *flag;
}

void bell_init(struct bell *bell)
{
    pthread_mutex_init(&bell->lock, NULL);
    pthread_cond_init(&bell->rang, NULL);
}

void bell_ring(struct bell *bell)
{
    pthread_mutex_lock(&bell->lock);
    bell->rung = true;
    pthread_cond_signal(&bell->rang);
    pthread_mutex_unlock(&bell->lock);
}

void bell_await(struct bell *bell, int64_t deadline)
{
    pthread_mutex_lock(&bell->lock);
    while (!bell->rung && wait_until(&bell->rang, &bell->lock, deadline))
        continue;
    bell->rung = false;
    pthread_mutex_unlock(&bell->lock);
}
