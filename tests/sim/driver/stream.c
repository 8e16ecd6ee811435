/* Just enough of streams for a client to ask about captures, and to make one of its own. */
#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/entry.h"
#include "tests/sim/driver/rules.h"

#include <stdatomic.h>

/* No script uses it. */
#define OWN_STREAM UINT32_MAX

static atomic_bool own_capture;

static uint32_t number_of(CUstream stream)
{
    return (uint32_t)(uintptr_t)stream;
}

bool sim_client_is_capturing(void)
{
    return own_capture;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    *mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags)
{
    (void)Flags;
    *phStream = (CUstream)(uintptr_t)OWN_STREAM; /* NOLINT(performance-no-int-to-ptr): opaque */
    return (CUresult)sim_entry_call(ENTRY_cuStreamCreate);
}

CUresult cuStreamDestroy(CUstream hStream)
{
    return number_of(hStream) == OWN_STREAM ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    (void)hGraph;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    (void)mode;
    own_capture = true;
    sim_rule_check(RULE_CAPTURE_DURING_CALL, sim_calls_in_flight() == 0, __func__);
    return sim_capture_change(NULL, number_of(hStream), true);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    CUresult result = sim_capture_change(NULL, number_of(hStream), false);

    *phGraph = NULL;
    own_capture = false;
    return result;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    *captureStatus = sim_capture_id(number_of(hStream)) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                        : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

/* The headers give this name to a later form. */
CUresult sim_get_capture_info(CUstream stream, CUstreamCaptureStatus *status,
                              cuuint64_t *id) __asm__("cuStreamGetCaptureInfo");

CUresult sim_get_capture_info(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id)
{
    *id = sim_capture_id(number_of(stream));
    return cuStreamIsCapturing(stream, status);
}
