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

/* With the lock held. Returns `listed` if there is none. */
static unsigned find(const struct stream_captures *captures, uintptr_t origin)
{
    unsigned index = 0;

    while (index < captures->listed && captures->list[index].origin != origin)
        index++;
    return index;
}

static void end(struct stream_captures *captures, uintptr_t origin)
{
    pthread_mutex_lock(&captures->lock);
    unsigned index = find(captures, origin);
    if (index < captures->listed)
        drop(captures, index);
    pthread_mutex_unlock(&captures->lock);
}

void stream_captures_ended(struct stream_captures *captures, CUstream stream)
{
    end(captures, identify(stream));
}

/* For the stream that this thread destroys, whose handle another may have before that returns. */
static uintptr_t identify_destroyed(void)
{
    return ~(uintptr_t)pthread_self();
}

void stream_captures_destroying(struct stream_captures *captures, CUstream stream)
{
    pthread_mutex_lock(&captures->lock);
    unsigned index = find(captures, identify(stream));
    if (index < captures->listed)
        captures->list[index].origin = identify_destroyed();
    pthread_mutex_unlock(&captures->lock);
}

void stream_captures_destroyed(struct stream_captures *captures)
{
    end(captures, identify_destroyed());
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
