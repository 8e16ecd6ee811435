/* Threads and waits fit for a guest: no signal is taken from the job, and no wait is endless. */
#ifndef PCSAMP_INJECT_THREAD_H
#define PCSAMP_INJECT_THREAD_H

#include "protocol/base/clock.h"

#include <pthread.h>
#include <stdbool.h>

/* Starts a detached thread with every signal blocked. */
bool thread_start(const char *name, void *(*run)(void *), void *argument);
void thread_sleep(int64_t nanoseconds);

/* Deadlines are monotonic. Both return false once the deadline has passed. */
bool lock_until(pthread_mutex_t *mutex, int64_t deadline);
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);

#endif
