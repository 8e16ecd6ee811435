#include "inject/cupti/streams.h"

void streams_init(struct streams *streams)
{
    pthread_mutex_init(&streams->lock, NULL);
}

static struct stream *lock_stream(struct streams *streams, uint32_t id)
{
    struct stream *stream = &streams->slots[id % STREAM_SLOTS];

    pthread_mutex_lock(&streams->lock);
    if (stream->id != id)
        *stream = (struct stream){.id = id};
    return stream;
}

int64_t streams_cut_wait(struct streams *streams, struct execution *kernel)
{
    struct stream *stream = lock_stream(streams, kernel->stream);
    int64_t end = kernel->start + kernel->duration;
    int64_t wait = 0;

    /* One that ends sooner has not waited, and one that starts sooner has come out of order. */
    if (end > stream->end) {
        if (kernel->start >= stream->start && kernel->start < stream->end)
            wait = stream->end - kernel->start;
        *stream = (struct stream){.id = stream->id, .start = kernel->start, .end = end};
    }
    pthread_mutex_unlock(&streams->lock);
    kernel->start += wait;
    kernel->duration -= wait;
    return wait;
}

int64_t streams_note_unfinished(struct streams *streams, uint32_t id, int64_t launched)
{
    struct stream *stream = lock_stream(streams, id);
    int64_t since = stream->blocked ? 0 : launched > stream->end ? launched : stream->end;

    stream->blocked = true;
    pthread_mutex_unlock(&streams->lock);
    return since;
}
