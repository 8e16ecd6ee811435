/* The steps between cuptiPCSamplingEnable and the first sample; for sampler.c alone. */
#ifndef PCSAMP_INJECT_SAMPLER_SETUP_H
#define PCSAMP_INJECT_SAMPLER_SETUP_H

#include "inject/cupti/sampler.h"

/* Allocates the sampler's two buffers, configures it, and posts its definition. */
CUptiResult sampler_set_up(struct sampler *sampler, struct error *error);
/* Frees the sampler with whatever sampler_set_up() allocated. */
void sampler_free(struct sampler *sampler);

#endif
