#include "inject/hooks/calls.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <string.h>

enum {
    /* Beside a kind: its NULL stream is the thread's own. */
    PER_THREAD = 1 << 8,
    LAUNCH_STREAM_ARGUMENT = 8,
};

/* Names without their suffixes. The first that fits counts; a star stands for any rest. */
static const struct {
    const char *name;
    enum call_kind kind;
} names[] = {
    {"cuLaunchKernel", CALL_LAUNCH},
    {"cuLaunchCooperativeKernel", CALL_LAUNCH},
    {"cuLaunchKernelEx", CALL_LAUNCH_WITH_CONFIG},
    {"cuLaunchHostFunc", CALL_OTHER},
    {"cuLaunch*", CALL_LAUNCH_LEGACY},
    {"cuGraphLaunch", CALL_GRAPH_LAUNCH},
    {"cuMemcpy*", CALL_TRANSFER},
    {"cuMemset*", CALL_TRANSFER},
    {"cuEventRecord*", CALL_EVENT},
    {"cuStreamBeginCapture*", CALL_BEGIN_CAPTURE},
    {"cuStreamEndCapture*", CALL_END_CAPTURE},
    {"cuStreamDestroy", CALL_STREAM_DESTROY},
    {"cuCtxCreate", CALL_CONTEXT_CREATE},
    {"cuGLCtxCreate", CALL_CONTEXT_CREATE},
    {"cuVDPAUCtxCreate", CALL_CONTEXT_CREATE},
    {"cuCtxDestroy", CALL_CONTEXT_DESTROY},
    {"cuCtxDetach", CALL_CONTEXT_DESTROY},
    {"cuDevicePrimaryCtxRelease", CALL_PRIMARY_RELEASE},
    {"cuDevicePrimaryCtxReset", CALL_PRIMARY_RELEASE},
    {"cuModuleUnload", CALL_MODULE_UNLOAD},
    {"cuLibraryUnload", CALL_LIBRARY_UNLOAD},
    {"cuGraphInstantiate", CALL_INSTANTIATE},
    {"cuGraphInstantiateWithFlags", CALL_INSTANTIATE_WITH_FLAGS},
    {"cuGraphInstantiateWithParams", CALL_INSTANTIATE_WITH_PARAMS},
    {"cuGraphAddNode", CALL_NODE_ADD},
    {"cuGraphExecUpdate", CALL_GRAPH_UPDATE},
    {"cuGraphExecKernelNodeSetParams", CALL_KERNEL_NODE_UPDATE},
    {"cuGraphExecChildGraphNodeSetParams", CALL_CHILD_NODE_UPDATE},
    {"cuGraphExecNodeSetParams", CALL_NODE_UPDATE},
    {"cuGraphExecDestroy", CALL_GRAPH_DESTROY},
    {"cuGetExportTable", CALL_GET_TABLE},
    /* With lazy loading, any question about a kernel can load it. */
    {"cuModule*", CALL_CODE},
    {"cuLibrary*", CALL_CODE},
    {"cuKernel*", CALL_CODE},
    {"cuFunc*", CALL_CODE},
    {"cuOccupancy*", CALL_CODE},
    {"cuGraphics*", CALL_OTHER},
    {"cuGraph*", CALL_CODE},
};

static bool fits(const char *name, const char *pattern)
{
    size_t size = strcspn(pattern, "*");

    return strncmp(name, pattern, size) == 0 && (pattern[size] || !name[size] || name[size] == '_');
}

/* Never 0. */
static unsigned short classify(const char *name)
{
    enum call_kind kind = CALL_OTHER;

    for (size_t i = COUNT_OF(names); i-- > 0;)
        kind = fits(name, names[i].name) ? names[i].kind : kind;
    return (unsigned short)(kind | (strstr(name, "_ptsz") ? PER_THREAD : 0));
}

static struct call describe(unsigned short traits, void *const *arguments, CUstream of_launch)
{
    struct call call = {.kind = traits % PER_THREAD, .arguments = arguments};
    const CUlaunchConfig *config;

    switch (call.kind) {
    case CALL_LAUNCH:
        call.stream = of_launch;
        break;
    case CALL_LAUNCH_WITH_CONFIG:
        config = arguments[0];
        call.stream = config ? config->hStream : NULL;
        break;
    case CALL_GRAPH_LAUNCH:
        call.stream = arguments[1];
        break;
    case CALL_BEGIN_CAPTURE:
    case CALL_END_CAPTURE:
    case CALL_STREAM_DESTROY:
        call.stream = arguments[0];
        break;
    default:
        break;
    }
    if (!call.stream && (traits & PER_THREAD))
        call.stream = CU_STREAM_PER_THREAD; /* NOLINT(performance-no-int-to-ptr): CUDA's constant */
    return call;
}

struct call call_from_gate(const struct gate_call *given)
{
    struct gate_entry *entry = given->entry;

    if (!entry->kind) {
        entry->kind = classify(entry->name);
        entry->unwatched = entry->kind % PER_THREAD < CALL_FIRST_REMEMBERED;
    }
    return describe(entry->kind, given->in_registers, gate_argument(given, LAUNCH_STREAM_ARGUMENT));
}

struct call call_from_cupti(CUpti_CallbackId id, const CUpti_CallbackData *given)
{
    /* PyTorch makes thousands of calls in a step. */
    static atomic_ushort learnt[2048];
    const cuLaunchKernel_params *launch = given->functionParams;
    bool has_slot = id < COUNT_OF(learnt);
    unsigned short traits = has_slot ? learnt[id] : 0;

    _Static_assert(offsetof(cuLaunchKernel_params, hStream) ==
                       offsetof(cuLaunchCooperativeKernel_params, hStream),
                   "both are read as the first");
    if (!traits) {
        traits = classify(given->functionName ? given->functionName : "");
        if (has_slot)
            learnt[id] = traits;
    }
    return describe(traits, given->functionParams,
                    traits % PER_THREAD == CALL_LAUNCH ? launch->hStream : NULL);
}

enum gate_class call_class(enum call_kind kind)
{
    if (call_launches(kind))
        return GATE_LAUNCH;
    if (kind == CALL_BEGIN_CAPTURE)
        return GATE_STREAM_CAPTURE;
    if (kind == CALL_TRANSFER)
        return GATE_TRANSFER;
    return kind == CALL_CODE || kind == CALL_END_CAPTURE || kind >= CALL_MODULE_UNLOAD ? GATE_CODE
                                                                                       : GATE_OTHER;
}
