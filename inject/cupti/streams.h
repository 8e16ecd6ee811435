/*
 * The latest kernel of each stream, as its records come in. A stream runs its kernels one after the
 * other, but for programmatic dependent launches: such a kernel starts early, and waits on the GPU
 * for the one before it. Its record includes that wait. Times are the records' own. Any thread may
 * call.
 */
#ifndef PCSAMP_INJECT_CUPTI_STREAMS_H
#define PCSAMP_INJECT_CUPTI_STREAMS_H

#include <pthread.h>
#include <stdint.h>

enum {
    STREAM_SLOTS = 1024 /* CUPTI's ids count up, and a later stream takes an earlier one's slot */
};

struct streams {
    pthread_mutex_t lock; /* guards the slots; nothing nests in it */
    struct stream {
        uint32_t id;
        int64_t start, end;
    } slots[STREAM_SLOTS];
};

void streams_init(struct streams *streams);
/* Returns how much of the kernel lies before the end of the one ahead of it. */
int64_t streams_add_kernel(struct streams *streams, uint32_t id, int64_t start, int64_t end);
/* When the latest of its kernels that has a record ended, or 0. */
int64_t streams_last_end(struct streams *streams, uint32_t id);

#endif
