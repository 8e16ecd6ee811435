#include "inject/watch/calls.h"

#include "protocol/base/text.h"

#include <string.h>

#define CALL(name) CUPTI_DRIVER_TRACE_CBID_##name
#define BOTH_FORMS(name, kind) \
    [CUPTI_DRIVER_TRACE_CBID_##name] = (kind), [CALL(name##_ptsz)] = (kind)

/* The runtime API and every library go through these. */
static const uint8_t kinds[] = {
    [CALL(cuLaunch)] = CALL_LAUNCH,
    [CALL(cuLaunchGrid)] = CALL_LAUNCH,
    [CALL(cuLaunchGridAsync)] = CALL_LAUNCH,
    [CALL(cuLaunchCooperativeKernelMultiDevice)] = CALL_LAUNCH,
    BOTH_FORMS(cuLaunchKernel, CALL_LAUNCH),
    BOTH_FORMS(cuLaunchKernelEx, CALL_LAUNCH),
    BOTH_FORMS(cuLaunchCooperativeKernel, CALL_LAUNCH),
    BOTH_FORMS(cuGraphLaunch, CALL_GRAPH_LAUNCH),
    BOTH_FORMS(cuStreamBeginCapture, CALL_BEGIN_CAPTURE),
    BOTH_FORMS(cuStreamBeginCapture_v2, CALL_BEGIN_CAPTURE),
    BOTH_FORMS(cuStreamBeginCaptureToGraph, CALL_BEGIN_CAPTURE),
    BOTH_FORMS(cuStreamEndCapture, CALL_END_CAPTURE),
    BOTH_FORMS(cuEventRecord, CALL_EVENT),
    BOTH_FORMS(cuEventRecordWithFlags, CALL_EVENT),
    [CALL(cuModuleLoad)] = CALL_MODULE,
    [CALL(cuModuleLoadData)] = CALL_MODULE,
    [CALL(cuModuleLoadDataEx)] = CALL_MODULE,
    [CALL(cuModuleLoadFatBinary)] = CALL_MODULE,
    [CALL(cuModuleUnload)] = CALL_MODULE,
    [CALL(cuLibraryLoadData)] = CALL_MODULE,
    [CALL(cuLibraryLoadFromFile)] = CALL_MODULE,
    [CALL(cuLibraryUnload)] = CALL_MODULE,
    [CALL(cuCtxSynchronize)] = CALL_SYNCHRONIZE,
#if CUPTI_API_VERSION >= 130000
    [CALL(cuCtxSynchronize_v2)] = CALL_SYNCHRONIZE,
#endif
};

/* These families grow with every release of the driver. */
static enum call_kind kind_by_name(const char *name)
{
    if (text_begins(name, "cuGraph") && !text_begins(name, "cuGraphics"))
        return CALL_GRAPH;
    return text_begins(name, "cuMemcpy") || text_begins(name, "cuMemset") ? CALL_TRANSFER
                                                                          : CALL_OTHER;
}

enum call_kind call_kind(CUpti_CallbackId id, const char *name)
{
    /* One more than the kind. PyTorch makes thousands of such calls in a step. */
    static atomic_uchar learnt[2048];

    if (id < sizeof(kinds) && kinds[id] != CALL_OTHER)
        return kinds[id];
    if (!name)
        return CALL_OTHER;
    if (id >= sizeof(learnt))
        return kind_by_name(name);
    if (!learnt[id])
        learnt[id] = (unsigned char)(kind_by_name(name) + 1);
    return (enum call_kind)(learnt[id] - 1);
}

enum gate_reach call_reach(enum call_kind kind)
{
    switch (kind) {
    case CALL_BEGIN_CAPTURE:
        return GATE_CAPTURES;
    case CALL_LAUNCH:
    case CALL_GRAPH_LAUNCH:
    case CALL_END_CAPTURE:
    case CALL_MODULE:
        return GATE_LAUNCHES;
    default:
        return GATE_ALL;
    }
}

static CUstream stream_as_given(CUpti_CallbackId id, const void *parameters)
{
    switch (id) {
    case CALL(cuLaunchKernel):
    case CALL(cuLaunchKernel_ptsz):
        return ((const cuLaunchKernel_params *)parameters)->hStream;
    case CALL(cuLaunchKernelEx):
    case CALL(cuLaunchKernelEx_ptsz): {
        const CUlaunchConfig *config = ((const cuLaunchKernelEx_params *)parameters)->config;

        return config ? config->hStream : NULL;
    }
    case CALL(cuLaunchCooperativeKernel):
    case CALL(cuLaunchCooperativeKernel_ptsz):
        return ((const cuLaunchCooperativeKernel_params *)parameters)->hStream;
    case CALL(cuGraphLaunch):
    case CALL(cuGraphLaunch_ptsz):
        return ((const cuGraphLaunch_params *)parameters)->hStream;
    default:
        return NULL;
    }
}

CUstream call_stream(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    CUstream stream = stream_as_given(id, call->functionParams);

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's own constant */
    return !stream && strstr(call->functionName, "_ptsz") ? CU_STREAM_PER_THREAD : stream;
}

uintptr_t call_stream_identity(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    uintptr_t stream = (uintptr_t)call_stream(id, call);

    if (stream == (uintptr_t)CU_STREAM_PER_THREAD)
        return (uintptr_t)pthread_self();
    return stream > (uintptr_t)CU_STREAM_PER_THREAD ? stream : (uintptr_t)call->context;
}

CUcontext call_synchronized(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    /* The later form's one parameter is a context, or NULL for the current one. */
    CUcontext named =
        id == CALL(cuCtxSynchronize) ? NULL : *(const CUcontext *)call->functionParams;

    return named ? named : call->context;
}
