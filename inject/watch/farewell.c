#include "inject/watch/farewell.h"

static const int64_t PARK_MOST = 2 * SECOND;
static const int64_t POLL = 100 * MICROSECOND;

static bool move(struct farewell *farewell, int from, int to)
{
    return atomic_compare_exchange_strong(&farewell->state, &from, to);
}

void farewell_offer(struct farewell *farewell)
{
    /* A thread that was sent on may not have noticed yet, and must not take another's order. */
    static atomic_flag occupied = ATOMIC_FLAG_INIT;

    if (atomic_flag_test_and_set(&occupied))
        return;
    if (move(farewell, FAREWELL_WANTED, FAREWELL_PARKED)) {
        int64_t deadline = clock_monotonic() + PARK_MOST;

        pauses_begin(farewell->pauses);
        bell_ring(farewell->bell);
        while (farewell->state == FAREWELL_PARKED && clock_monotonic() < deadline)
            thread_sleep(POLL);
        bool ordered = !move(farewell, FAREWELL_PARKED, FAREWELL_NONE) &&
                       farewell->state == FAREWELL_FINALIZING;
        if (ordered)
            farewell->succeeded = farewell->cupti->Finalize() == CUPTI_SUCCESS;
        pauses_end(farewell->pauses);
        if (ordered)
            farewell->state = FAREWELL_NONE;
    }
    atomic_flag_clear(&occupied);
}

void farewell_ask(struct farewell *farewell)
{
    move(farewell, FAREWELL_NONE, FAREWELL_WANTED);
}

void farewell_cancel(struct farewell *farewell)
{
    farewell->state = FAREWELL_NONE;
}

bool farewell_finalize(struct farewell *farewell)
{
    if (!move(farewell, FAREWELL_PARKED, FAREWELL_FINALIZING))
        return false;
    while (farewell->state == FAREWELL_FINALIZING)
        thread_sleep(POLL);
    return farewell->succeeded;
}
