/*
 * The PC sampler of one context. The caller serializes all calls, and has sealed the gate for all
 * but sampler_drain(). Every failure is reported through the queue.
 */
#ifndef PCSAMP_INJECT_CUPTI_SAMPLER_H
#define PCSAMP_INJECT_CUPTI_SAMPLER_H

#include "inject/cupti/sampler_setup.h"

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
 * stream capture that is going on. It is abandoned if that fails. Returns false if it may still
 * have the hardware.
 */
bool sampler_disable(struct sampler *sampler);
/* Gives the sampler up without Disable. Its memory stays, since CUPTI may still write there. */
void sampler_abandon(struct sampler *sampler);

#endif
