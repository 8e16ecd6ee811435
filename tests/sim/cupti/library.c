#include "tests/sim/cupti/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "tests/sim/cupti/activity.h"
#include "tests/sim/cupti/callbacks.h"
#include "tests/sim/cupti/resources.h"
#include "tests/sim/cupti/sampler.h"
#include "tests/sim/driver/context.h"
#include "tests/sim/driver/hooks.h"
#include "tests/sim/driver/knobs.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/process.h"
#include "tests/sim/driver/rules.h"
#include "tests/sim/driver/util.h"

#include <stdatomic.h>

#define NVPERF "libnvperf_host.so"

static const char *own_path;

static void kernel_started(const struct sim_execution *execution)
{
    activity_open_kernel(execution);
    sampler_observe(execution);
}

static atomic_bool graphs_changed;

static void graph_launched(void)
{
    if (activity_traces_kernels())
        graphs_changed = true;
}

static const struct sim_hooks hooks = {
    .call_enter = callbacks_enter,
    .call_exit = callbacks_exit,
    .late_call_exit = callbacks_late_exit,
    .context_event = resources_context_event,
    .module_event = resources_module_event,
    .graph_launched = graph_launched,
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
    sim_ledger_cupti_called(own_path);
    return (CUptiResult)sim_entry_call(entry);
}

CUptiResult library_attach(void)
{
    while (!sim_hooks() && sim_any_unfinished())
        sim_wait_until(sim_now() + SIM_NS_PER_MS);
    return sim_hooks_attach(&hooks) ? CUPTI_SUCCESS
                                    : CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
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

EXPORT CUptiResult cuptiFinalize(void)
{
    ENTER(cuptiFinalize);
    sim_rule_check(RULE_FINALIZE_OUTSIDE_EXIT, callbacks_place() == PLACE_API_EXIT, __func__);
    sim_rule_check(RULE_FINALIZE_AFTER_GRAPH, !graphs_changed, __func__);
    sim_rule_check(RULE_FINALIZE_WHILE_RUNNING, !sim_any_unfinished(), __func__);
    sampler_finalize();
    callbacks_finalize();
    activity_finalize();
    resources_finalize();
    sim_hooks_detach(&hooks);
    return CUPTI_SUCCESS;
}
