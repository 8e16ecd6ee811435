/*
 * Which of one thread's launches get native frames. The thread earns 1% of the time that passes,
 * and pays for each walk. In credit it walks every launch. In debt it draws lots, at odds that move
 * slowly, so that a launch after a wait is no likelier to be chosen than one in a rush.
 */
#ifndef PCSAMP_INJECT_ALLOWANCE_H
#define PCSAMP_INJECT_ALLOWANCE_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed struct is new. */
struct allowance {
    int64_t balance; /* in hundredths of a nanosecond */
    int64_t reckoned;
    uint64_t lot;
};

bool allowance_grants(struct allowance *allowance, int64_t now);
void allowance_pay(struct allowance *allowance, int64_t nanoseconds);

#endif
