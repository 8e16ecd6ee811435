/*
 * Achieved occupancy, inferred from PC samples: the share of its warps that a busy SM holds.
 *
 * The number of samples does not tell it, as a busy SM gives one in each period however many warps
 * it has. But a sample picks one of a scheduler's warps, and notes whether the scheduler issued an
 * instruction in that cycle, and whether it was this warp's (the reason `selected`). With N warps,
 * one in N of the samples from cycles that issued is `selected`. Three things blur that, so the
 * result is a range:
 *
 * - It gives the harmonic mean of N, which is below the average where N varies, as in a last wave.
 * - Warps that wait in tracing's prologue give non-user samples, which name no kernel.
 * - The prologue's instructions count as issued and never as `selected`, which matters in a warp
 *   that has few others.
 */
#ifndef PCSAMP_CLIENT_FACTS_ACHIEVED_H
#define PCSAMP_CLIENT_FACTS_ACHIEVED_H

#include <stdint.h>

/* What is known of one kernel. */
struct achieved_evidence {
    double samples, not_issued, selected;
    double untraced;                   /* of the samples, those from pauses of the trace */
    double ns;                         /* the time of those samples */
    double non_user_min, non_user_max; /* further samples that were its own */
    double period;                     /* in cycles */
    double traced_warps;               /* in all its launches; 0 without a trace */
    double sm_warps;                   /* that an SM can hold */
    double possible_warps;             /* of this kernel, by its shapes */
};

enum achieved_kind {
    ACHIEVED_UNKNOWN, /* the samples are too few, or contradict the shapes */
    ACHIEVED_RANGE,   /* only `low` and `high` hold */
    ACHIEVED_FIGURE,  /* `share` is within 0.1 of both */
};

/* Shares are from 0 to 1. */
struct achieved {
    enum achieved_kind kind;
    double low, high, share;
};

struct achieved achieved_infer(const struct achieved_evidence *evidence);

#endif
