#include "inject/hooks/stream_captures.h"

#include "inject/cupti/driver.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

void stream_captures_init(struct stream_captures *captures)
{
    pthread_mutex_init(&captures->lock, NULL);
}

/* Each thread's default stream has the same handle. */
static uintptr_t identify(CUstream stream)
{
    uintptr_t handle = (uintptr_t)stream;

    return handle == (uintptr_t)CU_STREAM_PER_THREAD ? (uintptr_t)pthread_self() : handle;
}

void stream_captures_began(struct stream_captures *captures, CUstream stream, CUcontext context,
                           bool is_primary)
{
    struct stream_capture capture = {.origin = identify(stream), .context = context};

    if (capture.origin != (uintptr_t)stream)
        capture.thread = gettid();
    capture.is_primary = is_primary && driver_current_device(&capture.device);
    pthread_mutex_lock(&captures->lock);
    if (captures->listed < STREAM_CAPTURES_MAX)
        captures->list[captures->listed++] = capture;
    captures->open++;
    pthread_mutex_unlock(&captures->lock);
}

static void drop(struct stream_captures *captures, unsigned index)
{
    captures->list[index] = captures->list[--captures->listed];
    captures->open--;
}

void stream_captures_ended(struct stream_captures *captures, CUstream stream)
{
    pthread_mutex_lock(&captures->lock);
    for (unsigned i = 0; i < captures->listed; i++) {
        if (captures->list[i].origin == identify(stream)) {
            drop(captures, i);
            break;
        }
    }
    pthread_mutex_unlock(&captures->lock);
}

void stream_captures_prune(struct stream_captures *captures, CUcontext destroyed)
{
    pthread_mutex_lock(&captures->lock);
    for (unsigned i = captures->listed; i-- > 0;) {
        const struct stream_capture *capture = &captures->list[i];

        if (capture->is_primary ? !driver_has_primary_context(capture->device)
                                : destroyed && capture->context == destroyed)
            drop(captures, i);
    }
    pthread_mutex_unlock(&captures->lock);
}

bool stream_captures_are_open(struct stream_captures *captures)
{
    pthread_mutex_lock(&captures->lock);
    for (unsigned i = captures->listed; i-- > 0;) {
        pid_t thread = captures->list[i].thread;

        if (thread && tgkill(getpid(), thread, 0) < 0 && errno == ESRCH)
            drop(captures, i);
    }
    pthread_mutex_unlock(&captures->lock);
    return captures->open > 0;
}

void stream_captures_forget(struct stream_captures *captures)
{
    pthread_mutex_lock(&captures->lock);
    captures->open = captures->listed = 0;
    pthread_mutex_unlock(&captures->lock);
}
