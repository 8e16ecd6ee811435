/* The PC sampler of each context. Any thread may call, with a context that is alive. */
#ifndef SIM_SAMPLER_H
#define SIM_SAMPLER_H

#include <cupti_pcsampling.h>

#include "tests/sim/driver/launch.h"

/* What the entry points of the same names do, once their parameters are checked. */
CUptiResult sampler_enable(CUcontext context);
/* Holds the hardware for a moment, if it is free. */
CUptiResult sampler_probe(uint32_t device);
/* Whether an Enable in this process has ever found the hardware taken. */
bool sampler_has_collided(void);
CUptiResult sampler_disable(CUcontext context);
CUptiResult sampler_start_or_stop(CUcontext context, bool start);
CUptiResult sampler_get_data(CUcontext context, CUpti_PCSamplingData *page);
void sampler_access_attribute(CUcontext context, CUpti_PCSamplingConfigurationInfo *info, bool set);

/* What the driver reports. */
void sampler_observe(const struct sim_execution *execution);
void sampler_note_upload(CUfunction function);
void sampler_overflow(CUcontext context);
void sampler_forget_module(const struct sim_module *module);
void sampler_forget_context(CUcontext context);

/* Whether any context is in a serialized burst. */
bool sampler_serializes(void);
/* In any context. */
bool sampler_is_enabled(void);
/* For each cuptiActivityEnable. */
void sampler_note_tracing(void);
void sampler_note_profiler(void);
void sampler_finalize(void);

#endif
