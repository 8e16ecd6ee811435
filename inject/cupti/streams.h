/*
 * The latest kernel of each stream, as its records come in. A stream runs its kernels one after the
 * other, but for programmatic dependent launches: such a kernel starts early, and waits on the GPU
 * for the one before it. Its record includes that wait. Any thread may call.
 */
#ifndef PCSAMP_INJECT_STREAMS_H
#define PCSAMP_INJECT_STREAMS_H

#include "inject/inbox.h"

enum {
    STREAM_SLOTS = 1024 /* CUPTI's ids count up, and a later stream takes an earlier one's slot */
};

struct streams {
    pthread_mutex_t lock; /* guards the slots; nothing nests in it */
    struct stream {
        uint32_t id;
        bool blocked; /* a kernel in it has not ended */
        int64_t start, end;
    } slots[STREAM_SLOTS];
};

void streams_init(struct streams *streams);
/* Has the kernel begin no sooner than the one before it ended. Returns the time that this cuts. */
int64_t streams_cut_wait(struct streams *streams, struct execution *kernel);
/*
 * For a kernel that has not ended, and was launched no later than `launched`. Returns since when it
 * has been the first in its stream, or 0 if another is.
 */
int64_t streams_note_unfinished(struct streams *streams, uint32_t id, int64_t launched);

#endif
