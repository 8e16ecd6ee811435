#include "tests/sim/cupti/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/sim/cupti/activity.h"
#include "tests/sim/cupti/callbacks.h"
#include "tests/sim/cupti/names.h"
#include "tests/sim/cupti/resources.h"
#include "tests/sim/cupti/sampler.h"
#include "tests/sim/driver/capture.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/hooks.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/process.h"
#include "tests/sim/driver/rules.h"
#include "tests/sim/driver/util.h"

#include <stdatomic.h>

#define LEAKED_BYTES (600 << 10)
#define CUBIN_COPIES_BYTES (256 << 10)
#define VERSION_12_4 22
#define NVPERF "libnvperf_host.so"

static const char *own_path;
/* The real one has them on the job's heap until it is finalized. */
static _Atomic(void *) cubin_copies;

static void kernel_started(const struct sim_execution *execution)
{
    activity_open_kernel(execution);
    sampler_observe(execution);
}

/* Since CUPTI was initialized. */
static atomic_bool graphs_traced, graphs_broken;
static atomic_bool graphs_launched, exited;

static void graph_launched(const struct CUgraph_st *graph)
{
    sim_rule_check(RULE_SETUP_AFTER_DEVICE_GRAPH,
                   !graph->device_launch || graph->attach == sim_hooks_attaches(), "cuGraphLaunch");
    graphs_launched = true;
    if (activity_traces_kernels())
        graphs_traced = true;
    else if (graphs_traced && activity_was_disabled())
        graphs_broken = true;
}

static const struct sim_hooks hooks = {
    .call_enter = callbacks_enter,
    .call_exit = callbacks_exit,
    .context_event = resources_context_event,
    .module_event = resources_module_event,
    .graph_launched = graph_launched,
    .graph_uploaded = sampler_note_upload,
    .device_fault = activity_lose_times,
    .copies = activity_add_copies,
    .kernel_started = kernel_started,
    .kernel_ended = activity_close_kernel,
    .overflow = sampler_overflow,
    .fatal_error = callbacks_fatal_error,
    .drop_records = activity_drop,
};

__attribute__((constructor)) static void loaded(void)
{
    Dl_info own;

    if (!dladdr(&own_path, &own))
        sim_misuse("libcupti cannot find its own path");
    own_path = sim_intern(own.dli_fname);
    sim_ledger_cupti_loaded(own_path);
}

__attribute__((destructor)) static void unloaded(void)
{
    sim_rule_check(RULE_DLCLOSE, !sim_process_running(), own_path);
}

CUptiResult library_enter(enum sim_entry entry)
{
    sim_rule_check(RULE_CALL_AFTER_FORK, !sim_process_forked(), sim_entry_name(entry));
    sim_rule_check(RULE_CALL_AFTER_EXIT, !exited, sim_entry_name(entry));
    sim_ledger_cupti_called(own_path);
    return (CUptiResult)sim_entry_call(entry);
}

static void check_at_rest(const char *operation)
{
    sim_rule_check(RULE_SETUP_WHILE_RUNNING, !sim_any_unfinished(), operation);
    sim_rule_check(RULE_SETUP_DURING_CAPTURE, !sim_capture_any(), operation);
    sim_calls_exclude(operation);
}

static void note_exit(void)
{
    exited = true;
}

CUptiResult library_attach(void)
{
    static atomic_flag registered = ATOMIC_FLAG_INIT;

    if (!sim_hooks()) {
        if (!atomic_flag_test_and_set(&registered))
            atexit(note_exit);
        sim_rule_check(RULE_SETUP_AFTER_COLLISION, !sampler_has_collided(), "initializing");
        check_at_rest("initializing");
        /* The real one takes the loader's lock too. */
        dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
        sim_context_leak(LEAKED_BYTES);
        free(atomic_exchange(&cubin_copies, malloc(CUBIN_COPIES_BYTES)));
    }
    return sim_hooks_attach(&hooks) ? CUPTI_SUCCESS
                                    : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

void library_end(void)
{
    sampler_finalize();
    callbacks_finalize();
    activity_finalize();
    resources_finalize();
    names_finalize();
    free(atomic_exchange(&cubin_copies, NULL));
    graphs_traced = false;
    sim_hooks_detach(&hooks);
}

static bool is_own_nvperf(const char *path)
{
    const char *slash = strrchr(own_path, '/');
    char beside[PATH_MAX];
    struct stat own;
    struct stat other;

    snprintf(beside, sizeof(beside), "%.*s" NVPERF, slash ? (int)(slash + 1 - own_path) : 0,
             own_path);
    return stat(beside, &own) == 0 && stat(path, &other) == 0 && own.st_dev == other.st_dev &&
           own.st_ino == other.st_ino;
}

CUptiResult library_load_nvperf(void)
{
    void *nvperf = dlopen(NVPERF, RTLD_LAZY);
    struct link_map *map;

    if (!nvperf || dlinfo(nvperf, RTLD_DI_LINKMAP, &map) != 0)
        return CUPTI_ERROR_NOT_INITIALIZED;
    sim_rule_check(RULE_FOREIGN_NVPERF, is_own_nvperf(map->l_name), map->l_name);
    return CUPTI_SUCCESS;
}

EXPORT CUptiResult cuptiGetVersion(uint32_t *version)
{
    ENTER(cuptiGetVersion);
    if (!version)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *version = sim_knobs()->cupti_version;
    return CUPTI_SUCCESS;
}

EXPORT CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    ENTER(cuptiGetDeviceId);
    if (!deviceId)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (!sim_context_alive(context))
        return CUPTI_ERROR_INVALID_CONTEXT;
    *deviceId = context->device;
    return CUPTI_SUCCESS;
}

EXPORT CUptiResult cuptiGetGraphExecId(CUgraphExec graphExec, uint32_t *pId)
{
    ENTER(cuptiGetGraphExecId);
    *pId = ((CUgraph)graphExec)->id;
    return CUPTI_SUCCESS;
}

/* Its high half is the id of the source graph, which is not the executable one's. */
EXPORT CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    ENTER(cuptiGetGraphNodeId);
    *nodeId = (uint64_t) ~((CUgraph)node)->id << 32;
    return CUPTI_SUCCESS;
}

EXPORT CUptiResult cuptiFinalize(void)
{
    ENTER(cuptiFinalize);
    sim_rule_check(RULE_GRAPH_BEFORE_FINALIZE, !graphs_broken, __func__);
    sim_rule_check(RULE_FINALIZE_AFTER_GRAPH,
                   !graphs_launched || sim_knobs()->cupti_version > VERSION_12_4, __func__);
    check_at_rest(__func__);
    library_end();
    return CUPTI_SUCCESS;
}
