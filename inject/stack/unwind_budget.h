/*
 * A token bucket that keeps native stack walks within 1% of a thread's time. While the balance is
 * positive, every launch is walked. Below that, launches are chosen at random, with a probability
 * that moves slowly, so that one after a wait is no likelier to be chosen than one in a rush.
 */
#ifndef PCSAMP_INJECT_STACK_UNWIND_BUDGET_H
#define PCSAMP_INJECT_STACK_UNWIND_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct is new. */
struct unwind_budget {
    int64_t balance; /* in hundredths of a nanosecond */
    int64_t updated;
    uint64_t random;
};

bool unwind_budget_grants(struct unwind_budget *budget, int64_t now);
void unwind_budget_pay(struct unwind_budget *budget, int64_t nanoseconds);

#endif
