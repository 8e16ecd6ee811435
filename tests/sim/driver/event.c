/* Just enough of events to ask whether a context is idle. */
#include <cuda.h>
#include <stdlib.h>

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/launch.h"
#include "tests/sim/driver/rules.h"
#include "tests/sim/driver/stream.h"
#include "tests/sim/driver/util.h"

struct CUevent_st {
    CUcontext context;
    uint64_t last_execution; /* that had begun when it was recorded */
};

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    (void)Flags;
    if (!sim_context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    *phEvent = sim_copy(&(struct CUevent_st){.context = sim_context_current()}, sizeof(**phEvent));
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    CUresult planned = (CUresult)sim_entry_call(ENTRY_cuCtxRecordEvent);

    sim_rule_check(RULE_EVENT_DURING_CAPTURE, !sim_capture_any(), __func__);
    if (hCtx->fault)
        return hCtx->fault;
    if (planned || hCtx != hEvent->context)
        return planned ? planned : CUDA_ERROR_INVALID_HANDLE;
    hEvent->last_execution = sim_last_execution();
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent)
{
    sim_stream_check_query(__func__);
    sim_context_check(hEvent->context, __func__);
    if (hEvent->context->fault)
        return hEvent->context->fault;
    return sim_runs_up_to(hEvent->context, hEvent->last_execution) ? CUDA_ERROR_NOT_READY
                                                                   : CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    sim_context_check(hEvent->context, __func__);
    free(hEvent);
    return CUDA_SUCCESS;
}
