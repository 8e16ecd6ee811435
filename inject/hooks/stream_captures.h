/*
 * The job's open stream captures, which attaching, detaching and asking whether a GPU is idle would
 * make fail. They are watched from cuInit on. Any thread may call.
 */
#ifndef PCSAMP_INJECT_HOOKS_STREAM_CAPTURES_H
#define PCSAMP_INJECT_HOOKS_STREAM_CAPTURES_H

#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    STREAM_CAPTURES_MAX = 256
};

/* The context that was current as it began. */
struct stream_capture {
    uintptr_t origin;
    pid_t thread; /* whose default stream it is, or 0 */
    CUcontext context;
    uint32_t device;
    bool is_primary;
};

struct stream_captures {
    atomic_uint open; /* past the maximum, one counts as open until every context is gone */
    /* Guards the rest, and changes of `open`. Only the driver's locks nest in it. */
    pthread_mutex_t lock;
    unsigned listed;
    struct stream_capture list[STREAM_CAPTURES_MAX];
};

void stream_captures_init(struct stream_captures *captures);
void stream_captures_began(struct stream_captures *captures, CUstream stream, CUcontext context,
                           bool is_primary);
/* The stream is not capturing now, whether or not it was. */
void stream_captures_ended(struct stream_captures *captures, CUstream stream);
/* Around cuStreamDestroy, on its thread. */
void stream_captures_destroying(struct stream_captures *captures, CUstream stream);
void stream_captures_destroyed(struct stream_captures *captures);
/* After a call that may have ended a primary context, or has ended `destroyed`. */
void stream_captures_prune(struct stream_captures *captures, CUcontext destroyed);
/* Unlike `open`, it notices that a default stream has gone with its thread. */
bool stream_captures_are_open(struct stream_captures *captures);
/* The job's last context is gone. */
void stream_captures_forget(struct stream_captures *captures);

#endif
