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

CUresult sim_capture_change(CUcontext context, uint32_t stream, bool begin)
{
    pthread_mutex_lock(&lock);
    struct capture *capture = find(context, stream);
    bool possible = begin == !capture;
    if (possible && begin) {
        capture = sim_allocate(sizeof(*capture));
        *capture = (struct capture){.context = context, .stream = stream};
        DL_APPEND(captures, capture);
    } else if (possible) {
        DL_DELETE(captures, capture);
        free(capture);
    }
    pthread_mutex_unlock(&lock);
    return possible ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

void sim_capture_call(struct sim_call *call)
{
    sim_call_enter(call);
    if (call->result == CUDA_SUCCESS)
        call->result =
            sim_capture_change(call->context, call->stream, call->api->kind == API_CAPTURE_BEGIN);
    sim_call_exit(call);
}

void sim_capture_forget(CUcontext context)
{
    struct capture *capture, *next;

    pthread_mutex_lock(&lock);
    DL_FOREACH_SAFE (captures, capture, next) {
        if (capture->context == context) {
            DL_DELETE(captures, capture);
            free(capture);
        }
    }
    pthread_mutex_unlock(&lock);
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
