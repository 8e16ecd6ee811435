/*
 * Decides when a process may collect under --max-overhead. The wall clock is cut into cycles, and
 * each allows that share of its length as cost. A period begins with a cycle, or with the capture,
 * and ends before the allowance is spent; one that fits goes on into the next cycle. Where pauses
 * are long, a period takes the allowance of several cycles, which are then left out.
 *
 * The ranks of a job do not talk to each other, and their costs differ a little. To pause together
 * all the same, they decide only at round times, which grow further apart with the period's age,
 * and they save nothing up, as their savings would drift apart.
 *
 * A job also loses a little between periods (`dormant`, in hundredths of a percent). To pay for
 * that, it leaves out up to two periods in four, in an order that all ranks share. Shorter periods
 * would be mostly pauses, and would end at different times, as the ranks' estimates differ.
 *
 * Times are nanoseconds, on the wall clock.
 */
#ifndef PCSAMP_INJECT_CONTROL_OVERHEAD_H
#define PCSAMP_INJECT_CONTROL_OVERHEAD_H

#include "protocol/settings/settings.h"

#include <stdint.h>

/* Zero it for a new capture. */
struct overhead {
    int64_t since; /* when the allowance was granted */
    int64_t spent;
    int64_t reserve; /* for the detach: the most that was paused between two reports */
    int64_t last_decision, next_decision;
    int64_t slowdown; /* since the last decision */
};

/* The part of the limit that is left for `dormant`: at most half, so that some is collected. */
unsigned overhead_headroom(const struct settings *settings, unsigned dormant);
/* Whether a period may begin at `now`. If so, it has a new allowance. */
bool overhead_begin(struct overhead *overhead, const struct settings *settings, unsigned dormant,
                    int64_t now);
/* For a period that goes on into the cycle that begins at `now`. */
void overhead_renew(struct overhead *overhead, const struct settings *settings, int64_t now);
/* Call it about once a second, and for the detach after a period too. */
void overhead_spend(struct overhead *overhead, int64_t paused, int64_t slowdown);
/* Whether the period should end at `now`. Call it at each whole second, after overhead_spend(). */
bool overhead_is_spent(struct overhead *overhead, const struct settings *settings, int64_t now);

#endif
