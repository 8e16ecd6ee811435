#include "inject/hooks/stream_captures.h"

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

void stream_captures_began(struct stream_captures *captures, CUstream stream)
{
    pthread_mutex_lock(&captures->lock);
    if (captures->listed < STREAM_CAPTURES_MAX)
        captures->origins[captures->listed++] = identify(stream);
    captures->open++;
    pthread_mutex_unlock(&captures->lock);
}

void stream_captures_ended(struct stream_captures *captures, CUstream stream)
{
    pthread_mutex_lock(&captures->lock);
    for (unsigned i = 0; i < captures->listed; i++) {
        if (captures->origins[i] == identify(stream)) {
            captures->origins[i] = captures->origins[--captures->listed];
            captures->open--;
            break;
        }
    }
    pthread_mutex_unlock(&captures->lock);
}

void stream_captures_forget(struct stream_captures *captures)
{
    pthread_mutex_lock(&captures->lock);
    captures->open = captures->listed = 0;
    pthread_mutex_unlock(&captures->lock);
}
