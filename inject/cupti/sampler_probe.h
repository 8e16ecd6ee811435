/*
 * Finds out whether another process has a GPU's sampling hardware. Enabling the sampler is no way
 * to learn that: it succeeds, and the next launch then breaks CUPTI in this process for good.
 */
#ifndef PCSAMP_INJECT_CUPTI_SAMPLER_PROBE_H
#define PCSAMP_INJECT_CUPTI_SAMPLER_PROBE_H

#include "inject/cupti/cupti.h"

/*
 * It takes about 150 ms, beside the running job, and needs no subscriber. The caller holds the
 * GPU's lease, and has no sampler enabled. False also if CUPTI cannot tell.
 */
bool sampler_probe_is_taken(const struct cupti *cupti, uint32_t device);

#endif
