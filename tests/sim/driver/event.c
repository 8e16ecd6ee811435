/* Just enough of events to ask whether a context is idle. */
#include <cuda.h>
#include <stdlib.h>

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/launch.h"
#include "tests/sim/driver/rules.h"
#include "tests/sim/driver/util.h"

struct CUevent_st {
    CUcontext context;
    bool recorded;
};

static _Thread_local CUcontext pushed;

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    pushed = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    *pctx = pushed;
    pushed = NULL;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    (void)Flags;
    if (!pushed)
        return CUDA_ERROR_INVALID_CONTEXT;
    *phEvent = sim_copy(&(struct CUevent_st){.context = pushed}, sizeof(**phEvent));
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    CUresult planned = (CUresult)sim_entry_call(ENTRY_cuCtxRecordEvent);

    sim_rule_check(RULE_EVENT_DURING_CAPTURE, !sim_capture_any(), __func__);
    hEvent->recorded = !planned && hCtx == hEvent->context;
    return planned || hEvent->recorded ? planned : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventQuery(CUevent hEvent)
{
    sim_rule_check(RULE_EVENT_DURING_CAPTURE, !sim_capture_any(), __func__);
    return hEvent->recorded && sim_has_unfinished(hEvent->context) ? CUDA_ERROR_NOT_READY
                                                                   : CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    free(hEvent);
    return CUDA_SUCCESS;
}
