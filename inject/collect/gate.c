#include "inject/collect/gate.h"

/* A held launch may be the one that a running kernel waits for, while the closer waits for that. */
static const int64_t HOLD_MOST = 5 * SECOND;

void gate_init(struct gate *gate)
{
    pthread_mutex_init(&gate->control, NULL);
    pthread_mutex_init(&gate->lock, NULL);
    pthread_cond_init(&gate->opened, NULL);
}

void gate_enter(struct gate *gate)
{
    gate->inside++;
    if (!gate->closed)
        return;

    int64_t deadline = clock_monotonic() + HOLD_MOST;
    pthread_mutex_lock(&gate->lock);
    gate->inside--;
    while (gate->closed && !pthread_equal(gate->closer, pthread_self()) &&
           wait_until(&gate->opened, &gate->lock, deadline))
        continue;
    if (gate->closed)
        gate->breached = true;
    gate->inside++;
    pthread_mutex_unlock(&gate->lock);
}

void gate_leave(struct gate *gate)
{
    gate->passed++;
    gate->inside--;
}

bool gate_close(struct gate *gate, int64_t limit)
{
    int64_t deadline = clock_monotonic() + limit;

    if (!lock_until(&gate->control, deadline))
        return false;
    pthread_mutex_lock(&gate->lock);
    gate->closer = pthread_self();
    gate->closed = true;
    gate->breached = false;
    pthread_mutex_unlock(&gate->lock);

    while (gate->inside > 0) {
        if (clock_monotonic() >= deadline) {
            gate_open(gate);
            return false;
        }
        thread_sleep(50 * MICROSECOND);
    }
    return true;
}

void gate_open(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    gate->closed = false;
    pthread_cond_broadcast(&gate->opened);
    pthread_mutex_unlock(&gate->lock);
    pthread_mutex_unlock(&gate->control);
}
