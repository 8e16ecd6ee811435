#include "tests/sim/driver/capture.h"

#include <stdlib.h>
#include <utlist.h>

#include "tests/sim/driver/util.h"

struct capture {
    CUcontext context;
    uint32_t stream;
    struct capture *prev, *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct capture *captures;

static struct capture *find(CUcontext context, uint32_t stream)
{
    struct capture *capture = captures;

    while (capture && (capture->context != context || capture->stream != stream))
        capture = capture->next;
    return capture;
}

static CUresult change(const struct sim_call *call)
{
    struct capture *capture = find(call->context, call->stream);

    if (call->api->kind == API_CAPTURE_BEGIN && !capture) {
        capture = sim_allocate(sizeof(*capture));
        *capture = (struct capture){.context = call->context, .stream = call->stream};
        DL_APPEND(captures, capture);
    } else if (call->api->kind == API_CAPTURE_END && capture) {
        DL_DELETE(captures, capture);
        free(capture);
    } else {
        return CUDA_ERROR_ILLEGAL_STATE;
    }
    return CUDA_SUCCESS;
}

void sim_capture_call(struct sim_call *call)
{
    sim_call_enter(call);
    if (call->result == CUDA_SUCCESS) {
        pthread_mutex_lock(&lock);
        call->result = change(call);
        pthread_mutex_unlock(&lock);
    }
    sim_call_exit(call);
}

bool sim_capture_active(CUcontext context, uint32_t stream)
{
    pthread_mutex_lock(&lock);
    bool active = find(context, stream);
    pthread_mutex_unlock(&lock);
    return active;
}

bool sim_capture_any(void)
{
    pthread_mutex_lock(&lock);
    bool any = captures;
    pthread_mutex_unlock(&lock);
    return any;
}
