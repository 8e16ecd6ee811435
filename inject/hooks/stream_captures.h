/*
 * The job's open stream captures, which attaching, detaching and asking whether a GPU is idle would
 * make fail. They are watched from cuInit on. Any thread may call.
 */
#ifndef PCSAMP_INJECT_STREAM_CAPTURES_H
#define PCSAMP_INJECT_STREAM_CAPTURES_H

#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum {
    STREAM_CAPTURES_MAX = 256
};

struct stream_captures {
    atomic_uint open;     /* past the maximum, one counts as open until its context is gone */
    pthread_mutex_t lock; /* guards the rest, and changes of `open`; nothing nests in it */
    unsigned listed;
    uintptr_t origins[STREAM_CAPTURES_MAX];
};

void stream_captures_init(struct stream_captures *captures);
void stream_captures_began(struct stream_captures *captures, CUstream stream);
/* The stream is not capturing now, whether or not it was. */
void stream_captures_ended(struct stream_captures *captures, CUstream stream);
/* The job's last context is gone. */
void stream_captures_forget(struct stream_captures *captures);

#endif
