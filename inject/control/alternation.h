/*
 * Says when the trace should pause under --alternate. Tracing turns the samples in its prologue
 * into non-user ones, which skews the lines of short kernels. So if those are many, the trace
 * pauses while the sampler goes on. Each switch initializes CUPTI anew and holds the job, so pauses
 * come ever more rarely. They follow the GPU's work and not the clock, so that a job's set-up does
 * not use up the early ones.
 */
#ifndef PCSAMP_INJECT_CONTROL_ALTERNATION_H
#define PCSAMP_INJECT_CONTROL_ALTERNATION_H

#include <stdbool.h>
#include <stdint.h>

struct alternation_reading {
    int64_t now;
    bool tracing;
    bool sampling;                /* on every GPU that is in use */
    int64_t work_ns, non_user_ns; /* that all samples so far stand for */
};

struct alternation {
    struct alternation_reading start; /* of the stretch that is judged next */
    int64_t gap_ns;                   /* of work, before the next pause */
};

/* For each capture, whose periods share one schedule. */
void alternation_begin(struct alternation *alternation, struct alternation_reading reading);
bool alternation_wants_trace(struct alternation *alternation, struct alternation_reading reading);

#endif
