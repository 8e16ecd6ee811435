/*
 * The PC sampler of one context. The caller serializes all calls, and has closed the gate for all
 * but sampler_drain(). Every failure is reported through the inbox.
 */
#ifndef PCSAMP_INJECT_SAMPLER_H
#define PCSAMP_INJECT_SAMPLER_H

#include "inject/collect/cupti.h"
#include "inject/inbox.h"
#include "protocol/settings/settings.h"

struct sampler_plan {
    const struct cupti *cupti;
    struct inbox *inbox;
    struct settings settings;
    CUcontext context;
    uint32_t device;
    uint32_t id;
    bool untuned; /* leave the period and the hardware buffer at CUPTI's defaults */
};

struct sampler {
    struct sampler_plan plan;
    CUpti_PCSamplingData configured; /* CUPTI's own; ours to read after Disable */
    CUpti_PCSamplingData page;
    bool counts_once[LIMIT_METRICS]; /* the metrics that add up to the samples */
    bool may_need_defaults;          /* tuned, on a GPU where tuning has silenced the sampler */
    bool delivered;
    bool failing;
    bool started;
    struct sampler *next_abandoned;
};

/* Returns NULL on failure. */
struct sampler *sampler_enable(const struct sampler_plan *plan);
/* Posts what CUPTI has decoded so far. Returns whether that held any sample. */
bool sampler_drain(struct sampler *sampler);
/* For the serialized tier. Both return whether the sampler is now in the state asked for. */
bool sampler_start(struct sampler *sampler);
bool sampler_stop(struct sampler *sampler);
/*
 * Waits for the context's kernels, posts the last samples and frees the sampler. It breaks any
 * stream capture that is going on.
 */
void sampler_disable(struct sampler *sampler);
/* Gives the sampler up without Disable. Its memory stays, since CUPTI may still write there. */
void sampler_abandon(struct sampler *sampler);

#endif
