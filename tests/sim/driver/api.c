#include "tests/sim/driver/api.h"

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/module.h"
#include "tests/sim/driver/stream.h"
#include "tests/sim/driver/util.h"

#include <dlfcn.h>
#include <stdio.h>

/* The form for per-thread default streams, which is told from the other by its staged name. */
#define ALSO_PER_THREAD(name) extern __typeof__(name) name##_ptsz __attribute__((alias(#name)))

static _Thread_local const struct sim_launch *staged;

void sim_api_stage(const struct sim_launch *launch)
{
    staged = launch;
}

/* `intact` tells whether the other arguments have come through. */
static CUresult launch_staged(CUstream stream, bool intact)
{
    if (!intact || sim_stream_number(stream) != staged->stream)
        sim_misuse("the arguments of %s have changed on their way", staged->api->name);
    sim_launch(staged);
    return staged->result;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    return launch_staged(hStream, (!f || f->name == staged->kernel) &&
                                      gridDimX * gridDimY * gridDimZ == SIM_GRID &&
                                      blockDimX * blockDimY * blockDimZ == SIM_BLOCK &&
                                      !sharedMemBytes && !kernelParams && !extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY,
                                   unsigned gridDimZ, unsigned blockDimX, unsigned blockDimY,
                                   unsigned blockDimZ, unsigned sharedMemBytes, CUstream hStream,
                                   void **kernelParams)
{
    return cuLaunchKernel(f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                          sharedMemBytes, hStream, kernelParams, NULL);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    return launch_staged(config->hStream, !f && !kernelParams && !extra);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    return launch_staged(hStream, hGraphExec == staged->handle);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return launch_staged(sim_stream_handle(staged->stream), !dstDevice && !srcHost && !ByteCount);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    return launch_staged(hStream, !dstHost && !srcDevice && !ByteCount);
}

static CUresult capture_staged(CUstream stream)
{
    struct sim_call call = {staged->api, staged->context, sim_stream_number(stream),
                            .result = staged->result};

    sim_capture_call(&call);
    return call.result;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    (void)mode;
    return capture_staged(hStream);
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    (void)phGraph;
    return capture_staged(hStream);
}

ALSO_PER_THREAD(cuLaunchKernel);
ALSO_PER_THREAD(cuLaunchCooperativeKernel);
ALSO_PER_THREAD(cuLaunchKernelEx);
ALSO_PER_THREAD(cuGraphLaunch);
ALSO_PER_THREAD(cuStreamBeginCapture_v2);
ALSO_PER_THREAD(cuStreamEndCapture);

static void begin(struct sim_call *call, const char *name, void *argument)
{
    *call = (struct sim_call){sim_api_find(name), sim_context_current(), .words = {argument}};
    sim_call_enter(call);
}

static CUresult end(struct sim_call *call)
{
    sim_call_exit(call);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    return sim_synchronize(sim_context_current(), __func__);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    (void)hStream;
    return sim_synchronize(sim_context_current(), __func__);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    struct sim_call call;

    (void)hStream;
    begin(&call, __func__, hEvent);
    return end(&call);
}

/* It takes a nanosecond for each byte. */
CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    struct sim_call call;

    begin(&call, __func__, NULL);
    sim_wait_until(sim_now() + bytesize);
    *dptr = 1;
    return end(&call);
}

CUresult cuStreamDestroy(CUstream hStream)
{
    struct sim_call call;

    begin(&call, __func__, hStream);
    if (sim_capture_active(call.context, sim_stream_number(hStream)))
        sim_wait_until(sim_now() + sim_knobs()->control_ns);
    sim_capture_change(call.context, sim_stream_number(hStream), false);
    return end(&call);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    const struct sim_image *given = image;
    struct sim_call call;

    begin(&call, __func__, module);
    *module = (CUmodule)sim_module_load(call.context, given->name, given->cubin, given->lazy);
    return end(&call);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    struct sim_call call;

    begin(&call, __func__, hmod);
    sim_module_unload((struct sim_module *)hmod);
    return end(&call);
}

CUresult cuCtxCreate_v4(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags,
                        CUdevice dev)
{
    struct sim_call call;

    (void)ctxCreateParams, (void)flags;
    begin(&call, __func__, pctx);
    *pctx = sim_context_create((uint32_t)dev);
    sim_context_make_current(*pctx);
    return end(&call);
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    struct sim_call call;

    begin(&call, __func__, ctx);
    sim_context_destroy(ctx);
    return end(&call);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    struct sim_call call;

    begin(&call, __func__, pctx);
    *pctx = sim_context_primary((uint32_t)dev);
    return end(&call);
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    struct sim_call call;

    begin(&call, __func__, NULL);
    sim_context_destroy(sim_context_primary((uint32_t)dev));
    return end(&call);
}

/* The gate leaves the driver's own lookups alone. */
CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    char name[128];
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);

    (void)cudaVersion, (void)symbolStatus;
    snprintf(name, sizeof(name), "%s%s", symbol,
             flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? "_ptsz" : "");
    *pfn = dlsym(self, name);
    return *pfn ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetExportTable(const void **ppExportTable, const CUuuid *pExportTableId)
{
    (void)ppExportTable, (void)pExportTableId;
    return CUDA_ERROR_NOT_SUPPORTED;
}
