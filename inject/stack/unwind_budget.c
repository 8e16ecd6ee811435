#include "inject/stack/unwind_budget.h"

#include "protocol/base/clock.h"

enum {
    PER_NANOSECOND = 100,
    HALVINGS_MAX = 32,
};

/* Enough to fill the GPU's queue with long kernels, before any time has been earned. */
static const int64_t ADVANCE = 10 * MILLISECOND * PER_NANOSECOND;
static const int64_t SAVINGS_MAX = 20 * MILLISECOND * PER_NANOSECOND;
/* The debt that halves the odds. */
static const int64_t HALVING = MILLISECOND * PER_NANOSECOND;

static uint32_t draw(struct unwind_budget *unwind_budget)
{
    unwind_budget->lot = unwind_budget->lot * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(unwind_budget->lot >> 32);
}

bool unwind_budget_grants(struct unwind_budget *unwind_budget, int64_t now)
{
    if (unwind_budget->reckoned == 0)
        *unwind_budget = (struct unwind_budget){ADVANCE, now, (uint64_t)now};
    unwind_budget->balance += now - unwind_budget->reckoned;
    unwind_budget->reckoned = now;
    if (unwind_budget->balance > SAVINGS_MAX)
        unwind_budget->balance = SAVINGS_MAX;
    if (unwind_budget->balance >= 0)
        return true;

    int64_t halvings = -unwind_budget->balance / HALVING;
    int64_t rest = -unwind_budget->balance % HALVING;
    int64_t odds = halvings < HALVINGS_MAX ? (int64_t)UINT32_MAX >> halvings : 0;
    return draw(unwind_budget) < odds - odds * rest / (2 * HALVING);
}

void unwind_budget_pay(struct unwind_budget *unwind_budget, int64_t nanoseconds)
{
    /* A walk that takes longer was descheduled, which would have happened without it. */
    unwind_budget->balance -=
        (nanoseconds < MILLISECOND ? nanoseconds : MILLISECOND) * PER_NANOSECOND;
}
