#include "inject/hooks/new_kernels.h"

#include "inject/stack/tree.h"
#include "inject/util/memo.h"
#include "inject/util/pace.h"
#include "protocol/base/clock.h"

static const int64_t WAIT_MAX = LEEWAY(150 * MILLISECOND);

void new_kernels_watch(struct new_kernels *kernels, bool watching, bool tracing)
{
    kernels->interrupted = kernels->waited_in_vain = false;
    kernels->paused = watching && !tracing;
    kernels->watching = watching;
}

static bool launches_new_kernel(struct new_kernels *kernels, const struct call *call)
{
    static struct memo seen;
    const void *handle = call->arguments[call->kind == CALL_LAUNCH_WITH_CONFIG];
    uint64_t key = tree_extend(tree_extend(1, kernels->generation), (uintptr_t)handle);
    uint64_t unused;

    if (!memo_find(&seen, key, &unused)) {
        memo_add(&seen, key, 1);
        return true;
    }
    if (!kernels->repeated)
        kernels->repeated = true;
    return false;
}

bool new_kernels_note(struct new_kernels *kernels, const struct call *call)
{
    bool builds = call->activity == ACTIVITY_COMPILING || call->kind == CALL_BEGIN_CAPTURE ||
                  call->kind == CALL_NODE_ADD;

    if (!builds && !(call_launches(call->kind) && launches_new_kernel(kernels, call)))
        return false;
    kernels->last = clock_monotonic();
    if (!kernels->paused)
        return false;
    kernels->interrupted = true;
    return !kernels->waited_in_vain;
}

void new_kernels_await_trace(struct new_kernels *kernels, struct pauses *pauses)
{
    int64_t deadline = clock_monotonic() + WAIT_MAX;

    pauses_begin(pauses);
    while (kernels->paused && clock_monotonic() < deadline)
        thread_sleep(100 * MICROSECOND);
    if (kernels->paused)
        kernels->waited_in_vain = true;
    pauses_end(pauses);
}
