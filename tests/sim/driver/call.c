#include "tests/sim/driver/call.h"

#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/hooks.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/rules.h"
#include "tests/sim/driver/util.h"

#include <stdatomic.h>
#include <string.h>

#define API(function) #function, CUPTI_DRIVER_TRACE_CBID_##function

static const struct sim_api apis[] = {
    {API(cuLaunchKernel), API_LAUNCH},
    {API(cuLaunchKernel_ptsz), API_LAUNCH},
    {API(cuLaunchKernelEx), API_LAUNCH_EX},
    {API(cuLaunchKernelEx_ptsz), API_LAUNCH_EX},
    {API(cuLaunchCooperativeKernel), API_LAUNCH_COOPERATIVE},
    {API(cuLaunchCooperativeKernel_ptsz), API_LAUNCH_COOPERATIVE},
    {API(cuGraphLaunch), API_GRAPH_LAUNCH},
    {API(cuGraphLaunch_ptsz), API_GRAPH_LAUNCH},
    {API(cuStreamBeginCapture_v2), API_CAPTURE_BEGIN},
    {API(cuStreamBeginCapture_v2_ptsz), API_CAPTURE_BEGIN},
    {API(cuStreamEndCapture), API_CAPTURE_END},
    {API(cuStreamEndCapture_ptsz), API_CAPTURE_END},
    {API(cuCtxSynchronize), API_SYNCHRONIZE},
    {API(cuStreamSynchronize), API_OTHER},
    {API(cuEventRecord), API_OTHER},
    {API(cuMemcpyHtoD_v2), API_COPY},
    {API(cuModuleLoadData), API_MODULE},
    {API(cuModuleUnload), API_MODULE},
};

const struct sim_api *sim_api_find(const char *name)
{
    for (size_t i = 0; i < SIM_LENGTH(apis); i++) {
        if (strcmp(apis[i].name, name) == 0)
            return &apis[i];
    }
    sim_misuse("no API function is called '%s'", name);
}

bool sim_api_launches(const struct sim_api *api)
{
    return api->kind <= API_GRAPH_LAUNCH;
}

static uint32_t next_correlation(void)
{
    static _Atomic uint32_t taken;
    uint32_t correlation;

    do
        correlation = sim_knobs()->first_correlation + taken++;
    while (correlation == 0);
    return correlation;
}

static void fill_parameters(struct sim_call *call)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the handle is opaque, and never followed. */
    CUstream stream = (CUstream)(uintptr_t)call->stream;
    CUfunction function = (CUfunction)call->kernel;

    switch (call->api->kind) {
    case API_LAUNCH:
        call->parameters.launch =
            (cuLaunchKernel_params){function, SIM_GRID, 1, 1, SIM_BLOCK, 1, 1, .hStream = stream};
        break;
    case API_LAUNCH_EX:
        call->config = (CUlaunchConfig){SIM_GRID, 1, 1, SIM_BLOCK, 1, 1, .hStream = stream};
        call->parameters.launch_ex = (cuLaunchKernelEx_params){&call->config, .f = function};
        break;
    case API_LAUNCH_COOPERATIVE:
        call->parameters.launch_cooperative = (cuLaunchCooperativeKernel_params){
            function, SIM_GRID, 1, 1, SIM_BLOCK, 1, 1, .hStream = stream};
        break;
    case API_GRAPH_LAUNCH:
        call->parameters.graph_launch = (cuGraphLaunch_params){(CUgraphExec)function, stream};
        break;
    case API_CAPTURE_BEGIN:
        call->parameters.capture_begin = (cuStreamBeginCapture_v2_params){.hStream = stream};
        break;
    case API_CAPTURE_END:
        call->parameters.capture_end = (cuStreamEndCapture_params){stream, &call->graph};
        break;
    default:
        break;
    }
}

/* The subscription's number in the upper half, and its calls in flight in the lower. */
static _Atomic uint64_t in_flight;

static uint32_t subscription_of(uint64_t word)
{
    return (uint32_t)(word >> 32);
}

bool sim_call_is_seen(const struct sim_call *call)
{
    return call->enter_delivered && call->subscription == subscription_of(in_flight);
}

unsigned sim_calls_in_flight(void)
{
    return (uint32_t)in_flight;
}

void sim_calls_forget(void)
{
    in_flight = (uint64_t)(subscription_of(in_flight) + 1) << 32;
}

static void count_in_flight(const struct sim_call *call, int change)
{
    uint64_t word = in_flight;

    while (call->enter_delivered && call->subscription == subscription_of(word) &&
           !atomic_compare_exchange_weak(&in_flight, &word, word + (uint64_t)change))
        continue;
}

void sim_call_enter(struct sim_call *call)
{
    call->hooks = sim_hooks();
    call->correlation = next_correlation();
    call->subscription = subscription_of(in_flight);
    fill_parameters(call);
    if (call->hooks)
        call->hooks->call_enter(call);
    count_in_flight(call, 1);
    sim_rule_check(RULE_CAPTURE_DURING_CALL, !sim_call_is_seen(call) || !sim_client_is_capturing(),
                   call->api->name);
}

void sim_call_exit(struct sim_call *call)
{
    count_in_flight(call, -1);
    if (call->hooks)
        call->hooks->call_exit(call);
    else if (sim_hooks())
        sim_hooks()->late_call_exit(call);
}
