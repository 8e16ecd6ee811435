#include "inject/watch/gate.h"

/* A held launch may be the one that a running kernel waits for, while the closer waits for that. */
static const int64_t HOLD_MOST = 5 * SECOND;

void gate_init(struct gate *gate, struct pauses *pauses)
{
    gate->pauses = pauses;
    pthread_mutex_init(&gate->control, NULL);
    pthread_mutex_init(&gate->lock, NULL);
    pthread_cond_init(&gate->changed, NULL);
}

static uint32_t generation_of(uint64_t inside)
{
    return (uint32_t)(inside >> 32);
}

void gate_reset(struct gate *gate)
{
    for (size_t reach = 0; reach < GATE_REACHES; reach++)
        gate->inside[reach] = (uint64_t)(generation_of(gate->inside[reach]) + 1) << 32;
}

void gate_leave(struct gate *gate, enum gate_reach reach, uint32_t ticket)
{
    uint_fast64_t inside = gate->inside[reach];

    while (generation_of(inside) == ticket &&
           !atomic_compare_exchange_weak(&gate->inside[reach], &inside, inside - 1))
        continue;
}

/* With the lock held. */
static uint32_t await_admission(struct gate *gate, enum gate_reach reach)
{
    int64_t deadline = clock_monotonic() + HOLD_MOST;
    uint64_t admissions = gate->admissions[reach];

    gate->holds++;
    gate->held[reach]++;
    while (gate->admissions[reach] == admissions &&
           wait_until(&gate->changed, &gate->lock, deadline))
        continue;
    uint32_t ticket = generation_of(gate->inside[reach]++);
    if (gate->admissions[reach] != admissions) {
        gate->admitted--;
    } else {
        gate->held[reach]--;
        gate->breached = true;
    }
    return ticket;
}

uint32_t gate_enter(struct gate *gate, enum gate_reach reach)
{
    if (!gate->stirred)
        gate->stirred = true;
    uint32_t ticket = generation_of(gate->inside[reach]++);
    if (gate->closed < (int)reach)
        return ticket;

    pauses_begin(gate->pauses);
    pthread_mutex_lock(&gate->lock);
    if (gate->closed >= (int)reach) {
        gate_leave(gate, reach, ticket);
        ticket = await_admission(gate, reach);
    }
    pthread_mutex_unlock(&gate->lock);
    pauses_end(gate->pauses);
    return ticket;
}

bool gate_is_clear(const struct gate *gate, enum gate_reach reach)
{
    bool clear = gate->admitted == 0;

    for (; clear && reach > GATE_NONE; reach--)
        clear = (uint32_t)gate->inside[reach] == 0;
    return clear;
}

bool gate_was_stirred(struct gate *gate)
{
    return atomic_exchange(&gate->stirred, false);
}

/* With the lock held. */
static void admit(struct gate *gate, enum gate_reach reach)
{
    gate->admitted += gate->held[reach];
    gate->held[reach] = 0;
    gate->admissions[reach]++;
    pthread_cond_broadcast(&gate->changed);
}

void gate_admit_launches(struct gate *gate)
{
    pthread_mutex_lock(&gate->lock);
    admit(gate, GATE_LAUNCHES);
    pthread_mutex_unlock(&gate->lock);
}

void gate_move(struct gate *gate, enum gate_reach reach)
{
    pthread_mutex_lock(&gate->lock);
    gate->closed = (int)reach;
    while (++reach < GATE_REACHES)
        admit(gate, reach);
    pthread_mutex_unlock(&gate->lock);
}

bool gate_await_clear(const struct gate *gate, int64_t deadline)
{
    while (!gate_is_clear(gate, (enum gate_reach)gate->closed)) {
        if (clock_monotonic() >= deadline)
            return false;
        thread_sleep(50 * MICROSECOND);
    }
    return true;
}

bool gate_close(struct gate *gate, enum gate_reach reach, int64_t limit)
{
    int64_t deadline = clock_monotonic() + limit;

    gate->rivals++;
    bool locked = lock_until(&gate->control, deadline);
    gate->rivals--;
    if (!locked)
        return false;
    gate->breached = false;
    gate_move(gate, reach);
    if (gate_await_clear(gate, deadline))
        return true;
    gate_open(gate);
    return false;
}

void gate_open(struct gate *gate)
{
    gate_move(gate, GATE_NONE);
    pthread_mutex_unlock(&gate->control);
}
