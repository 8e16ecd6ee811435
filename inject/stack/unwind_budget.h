/*
 * Which of one thread's launches get native frames. The thread earns 1% of the time that passes,
 * and pays for each walk. In credit it walks every launch. In debt it draws lots, at odds that move
 * slowly, so that a launch after a wait is no likelier to be chosen than one in a rush.
 */
#ifndef PCSAMP_INJECT_STACK_UNWIND_BUDGET_H
#define PCSAMP_INJECT_STACK_UNWIND_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct is new. */
struct unwind_budget {
    int64_t balance; /* in hundredths of a nanosecond */
    int64_t reckoned;
    uint64_t lot;
};

bool unwind_budget_grants(struct unwind_budget *unwind_budget, int64_t now);
void unwind_budget_pay(struct unwind_budget *unwind_budget, int64_t nanoseconds);

#endif
