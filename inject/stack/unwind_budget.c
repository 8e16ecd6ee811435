#include "inject/stack/unwind_budget.h"

#include "protocol/base/clock.h"

enum {
    PER_NANOSECOND = 100,
    HALVINGS_MAX = 32,
};

/* Enough to fill the GPU's queue with long kernels, before any time has been earned. */
static const int64_t ADVANCE = 10 * MILLISECOND * PER_NANOSECOND;
static const int64_t SAVINGS_MAX = 20 * MILLISECOND * PER_NANOSECOND;
/* The debt that halves the probability. */
static const int64_t HALVING = MILLISECOND * PER_NANOSECOND;

static uint32_t draw(struct unwind_budget *budget)
{
    budget->random = budget->random * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(budget->random >> 32);
}

bool unwind_budget_grants(struct unwind_budget *budget, int64_t now)
{
    if (budget->updated == 0)
        *budget = (struct unwind_budget){ADVANCE, now, (uint64_t)now};
    budget->balance += now - budget->updated;
    budget->updated = now;
    if (budget->balance > SAVINGS_MAX)
        budget->balance = SAVINGS_MAX;
    if (budget->balance >= 0)
        return true;

    int64_t halvings = -budget->balance / HALVING;
    int64_t rest = -budget->balance % HALVING;
    int64_t odds = halvings < HALVINGS_MAX ? (int64_t)UINT32_MAX >> halvings : 0;
    return draw(budget) < odds - odds * rest / (2 * HALVING);
}

void unwind_budget_pay(struct unwind_budget *budget, int64_t nanoseconds)
{
    /* A walk that takes longer was descheduled, which would have happened without it. */
    budget->balance -= (nanoseconds < MILLISECOND ? nanoseconds : MILLISECOND) * PER_NANOSECOND;
}
