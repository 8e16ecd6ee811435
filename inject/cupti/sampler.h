/*
 * The PC sampler of one context. The caller serializes all calls, and has closed the gate for all
 * but sampler_drain(). Every failure is reported through the inbox.
 */
#ifndef PCSAMP_INJECT_SAMPLER_H
#define PCSAMP_INJECT_SAMPLER_H

#include "inject/cupti/cupti.h"
#include "inject/cupti/function_names.h"
#include "inject/inbox.h"
#include "protocol/settings/settings.h"

struct sampler_plan {
    const struct cupti *cupti;
    struct inbox *inbox;
    struct function_names *names;
    atomic_bool *collided; /* is set if the sampler finds its hardware taken */
    struct settings settings;
    CUcontext context;
    uint32_t device;

    bool untuned; /* leave the period and the hardware buffer at CUPTI's defaults */
};

struct sampler {
    struct sampler_plan plan;
    CUpti_PCSamplingData configured; /* CUPTI's own; ours to read after Disable */
    CUpti_PCSamplingData page;
    bool counts_once[LIMIT_METRICS]; /* the metrics that add up to the samples */
    bool may_need_defaults;          /* tuned, on a GPU where tuning has silenced the sampler */
    uint32_t id;                     /* the same for every sampler with this device and period */
    bool muted;                      /* it is only read so that it does not overflow */
    bool lost;                       /* it will never deliver, and only awaits Disable */
    bool overflowed;                 /* it delivers nothing more until it is enabled anew */
    bool delivered;
    bool failing;
    bool started;
    struct sampler *next_abandoned;
};

/* Returns NULL if Enable fails, and a sampler that is lost if a later step does. */
struct sampler *sampler_enable(const struct sampler_plan *plan);
/* Posts what CUPTI has decoded so far. Returns whether any was the job's own, not another
 * process's. */
bool sampler_drain(struct sampler *sampler);
/* For bursts. Both return whether the sampler is now in the state asked for. */
bool sampler_start(struct sampler *sampler);
bool sampler_stop(struct sampler *sampler);
/*
 * Waits for the context's kernels, posts the last samples and frees the sampler. It breaks any
 * stream capture that is going on. It is abandoned if that fails.
 */
void sampler_disable(struct sampler *sampler);
/* Gives the sampler up without Disable. Its memory stays, since CUPTI may still write there. */
void sampler_abandon(struct sampler *sampler);

#endif
