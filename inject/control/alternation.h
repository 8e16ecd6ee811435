/*
 * Says when the trace should pause, for samples that it does not skew (inject/cupti/skew.h). A
 * pause begins once the job has repeated itself for a while. It ends when it has given enough
 * samples, or the job does something new.
 *
 * Each switch holds the job, and with it the job's other ranks. So pauses begin only at multiples
 * of a gap on the wall clock, which all ranks share, and the gap grows with what they cost. At ever
 * longer intervals it all starts again, as a kernel's work can change.
 */
#ifndef PCSAMP_INJECT_CONTROL_ALTERNATION_H
#define PCSAMP_INJECT_CONTROL_ALTERNATION_H

#include <stdbool.h>
#include <stdint.h>

struct alternation_reading {
    int64_t now, wall;
    int64_t last_new; /* when the job last launched or built something new */
    bool repeated;    /* it has launched a known kernel since the last reading */
    bool tracing;
    bool interrupted;   /* it has done something new in this pause */
    bool sampling;      /* on every GPU that is in use */
    bool needs_samples; /* of the kernels that have run since `recent` */
};

/* Zero it for each capture, whose periods share it. */
struct alternation {
    int64_t since; /* the last switch, or the start of the period */
    int64_t last_wall;
    int64_t first_repeat, last_repeat; /* since that, and since anything new */
    int64_t recent;
    unsigned doublings; /* of the gap */
    unsigned restarts;
    bool due;        /* a pause, which may have to wait for the job to come to rest */
    bool fell_short; /* this pause ends with kernels that need more */
};

/* At a period's start, and after each switch. */
void alternation_enter(struct alternation *alternation, int64_t now);
/* For a switch, or an attempt at a pause that has held the job in vain. */
void alternation_charge(struct alternation *alternation, bool to_pause, int64_t took);
/* Returns whether it starts again. The samples so far should then be forgotten. */
bool alternation_expires(struct alternation *alternation, int64_t wall);
bool alternation_wants_trace(struct alternation *alternation, struct alternation_reading reading);

#endif
