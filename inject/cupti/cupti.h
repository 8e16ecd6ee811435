/* CUPTI's entry points, loaded at run time. The library is never unloaded. */
#ifndef PCSAMP_INJECT_CUPTI_CUPTI_H
#define PCSAMP_INJECT_CUPTI_CUPTI_H

#include "inject/util/environment.h"

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_target.h>

#define CUPTI_FUNCTIONS(F)                 \
    F(GetVersion)                          \
    F(GetResultString)                     \
    F(GetDeviceId)                         \
    F(GetGraphExecId)                      \
    F(GetGraphNodeId)                      \
    F(Subscribe)                           \
    F(Unsubscribe)                         \
    F(Finalize)                            \
    F(EnableCallback)                      \
    F(ActivityRegisterCallbacks)           \
    F(ActivityRegisterTimestampCallback)   \
    F(ActivityEnable)                      \
    F(ActivityDisable)                     \
    F(ActivityFlushAll)                    \
    F(ActivityGetNextRecord)               \
    F(ActivityGetNumDroppedRecords)        \
    F(RegisterComputeCrcCallback)          \
    F(GetCubinCrc)                         \
    F(ProfilerInitialize)                  \
    F(PCSamplingEnable)                    \
    F(PCSamplingDisable)                   \
    F(PCSamplingStart)                     \
    F(PCSamplingStop)                      \
    F(PCSamplingGetData)                   \
    F(PCSamplingGetNumStallReasons)        \
    F(PCSamplingGetStallReasons)           \
    F(PCSamplingSetConfigurationAttribute) \
    F(PCSamplingGetConfigurationAttribute)

#define CUPTI_SAMPLES_OR_TRACES                                                          \
    "before CUDA 12.8 Update 1, CUPTI cannot sample while it traces: use -t continuous " \
    "--no-trace for lines and -t off for durations, or upgrade the job's CUPTI"

struct cupti {
    void *library;
#define DECLARE(name) __typeof__(cupti##name) *(name);
    CUPTI_FUNCTIONS(DECLARE)
#undef DECLARE
    /* NULL before CUDA 12.6. */
    __typeof__(cuptiPmSamplingGetCounterAvailability) *PmSamplingGetCounterAvailability;
    uint32_t version;
};

int cupti_load(struct cupti *cupti, const struct environment *environment, struct error *error);
/* Why this release cannot sample, beside tracing or without, and the cure. NULL if it can. */
const char *cupti_sampling_obstacle(const struct cupti *cupti, bool beside_tracing);
/* CUDA 12.4 crashes in that until its Update 1, which has the same version. */
bool cupti_may_finalize_after_graphs(const struct cupti *cupti);
/* Before CUDA 13.0 Update 1, cuptiActivityDisable can deadlock. */
bool cupti_may_disable_tracing(const struct cupti *cupti);
/* Before then, too, cuptiActivityFlushAll can crash, for a cause that is not published. */
bool cupti_may_flush_often(const struct cupti *cupti);
/* In CUDA 12.8 and 12.9, a kernel that runs between the probe and the attach gets no samples. */
bool cupti_may_probe_before_attach(const struct cupti *cupti);
/* What the probe gives for a sampler that is taken. CUDA 12.6 has no result of its own for that. */
CUptiResult cupti_result_for_busy(const struct cupti *cupti);
/*
 * Loads the libnvperf_host that belongs to this libcupti, which asks for it by bare name when
 * sampling is enabled and crashes the job if it gets another release's. Returns its handle, or
 * NULL.
 */
void *cupti_pin_nvperf(const struct cupti *cupti, struct error *error);
/* Reads its files, so that a job is not held while a disk or a network delivers their pages. */
void cupti_read_ahead(const struct cupti *cupti, bool for_sampling);
/* Any address inside the library. */
const void *cupti_address(const struct cupti *cupti);
/* On failure the error names the call, or the tool that holds CUPTI. */
CUptiResult cupti_subscribe(const struct cupti *cupti, CUpti_SubscriberHandle *subscriber,
                            CUpti_CallbackFunc callback, void *argument, struct error *error);
/* Passes `result` through; unless it is success, the error names it and `call`. */
CUptiResult cupti_check(const struct cupti *cupti, CUptiResult result, const char *call,
                        struct error *error);

#define CUPTI_CALL(cupti, error, name, ...) \
    cupti_check((cupti), (cupti)->name(__VA_ARGS__), "cupti" #name, (error))

#endif
