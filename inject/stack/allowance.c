#include "inject/stack/allowance.h"

#include "protocol/base/clock.h"

enum {
    PER_NANOSECOND = 100,
    HALVINGS_MOST = 32,
};

/* Enough to fill the GPU's queue with long kernels, before any time has been earned. */
static const int64_t ADVANCE = 10 * MILLISECOND * PER_NANOSECOND;
static const int64_t SAVINGS_MOST = 20 * MILLISECOND * PER_NANOSECOND;
/* The debt that halves the odds. */
static const int64_t HALVING = MILLISECOND * PER_NANOSECOND;

static uint32_t draw(struct allowance *allowance)
{
    allowance->lot = allowance->lot * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(allowance->lot >> 32);
}

bool allowance_grants(struct allowance *allowance, int64_t now)
{
    if (allowance->reckoned == 0)
        *allowance = (struct allowance){ADVANCE, now, (uint64_t)now};
    allowance->balance += now - allowance->reckoned;
    allowance->reckoned = now;
    if (allowance->balance > SAVINGS_MOST)
        allowance->balance = SAVINGS_MOST;
    if (allowance->balance >= 0)
        return true;

    int64_t halvings = -allowance->balance / HALVING;
    int64_t rest = -allowance->balance % HALVING;
    int64_t odds = halvings < HALVINGS_MOST ? (int64_t)UINT32_MAX >> halvings : 0;
    return draw(allowance) < odds - odds * rest / (2 * HALVING);
}

void allowance_pay(struct allowance *allowance, int64_t nanoseconds)
{
    /* A walk that takes longer was descheduled, which would have happened without it. */
    allowance->balance -= (nanoseconds < MILLISECOND ? nanoseconds : MILLISECOND) * PER_NANOSECOND;
}
