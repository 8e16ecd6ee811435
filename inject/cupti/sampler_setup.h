/* A sampler's state, and the steps between cuptiPCSamplingEnable and its first sample. */
#ifndef PCSAMP_INJECT_CUPTI_SAMPLER_SETUP_H
#define PCSAMP_INJECT_CUPTI_SAMPLER_SETUP_H

#include "inject/cupti/cupti.h"
#include "inject/cupti/function_names.h"
#include "inject/cupti/skew.h"
#include "inject/util/queue.h"
#include "protocol/settings/settings.h"

/* What has ended CUPTI's use in this process for good. */
enum cupti_damage {
    DAMAGE_NONE,
    DAMAGE_COLLISION,     /* with another process's sampler */
    DAMAGE_STUCK_SAMPLER, /* it could not be switched off, and cuptiFinalize does not free it */
};

#define SAMPLER_STUCK_TEXT                                                             \
    "its sampler could not be switched off, and other processes may not get it until " \
    "the job ends: restart the job to profile it"

struct sampler_plan {
    const struct cupti *cupti;
    struct queue *queue;
    struct function_names *names;
    _Atomic enum cupti_damage *damage; /* is set if the sampler finds its hardware taken */
    struct skew *skew;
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
    uint32_t id;                     /* the same for every sampler with the same definition */
    bool muted;                      /* it is only read so that it does not overflow */
    bool lost;                       /* it will never deliver, and only awaits Disable */
    bool overflowed;                 /* it delivers nothing more until it is enabled anew */
    bool delivered;
    bool failing;
    bool started;
    struct sampler *next_abandoned;
};

/* Allocates the sampler's two buffers, configures it, and posts its definition. */
CUptiResult sampler_set_up(struct sampler *sampler, struct error *error);
/* Frees the sampler with whatever sampler_set_up() allocated. */
void sampler_free(struct sampler *sampler);

#endif
