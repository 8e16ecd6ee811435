/* Just enough of streams for a client to ask about them. */
#include "tests/sim/driver/stream.h"

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/launch.h"
#include "tests/sim/driver/rules.h"

static _Thread_local CUstreamCaptureMode own_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void sim_stream_check_query(const char *function)
{
    sim_rule_check(RULE_QUERY_DURING_CAPTURE,
                   own_mode == CU_STREAM_CAPTURE_MODE_RELAXED || !sim_capture_any(), function);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = own_mode;

    own_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    *captureStatus = sim_capture_active(sim_context_current(), sim_stream_number(hStream))
                         ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                         : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream)
{
    CUcontext context = sim_context_current();
    uint32_t stream = sim_stream_number(hStream);

    sim_stream_check_query(__func__);
    sim_rule_check(RULE_QUERY_DURING_CAPTURE, !sim_capture_active(context, stream), __func__);
    return sim_is_stream_busy(context, stream) ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}
