/*
 * Sends the source files that sampled cubins name, each once on a connection. The daemon has no
 * say in which: the paths come from the job's own cubins, and source_file.h judges them.
 *
 * The sender calls these functions. The files are read on a thread that does nothing else and
 * starts with the first of them, so that a hung mount holds up only the files behind it.
 */
#ifndef PCSAMP_INJECT_SEND_SOURCES_H
#define PCSAMP_INJECT_SEND_SOURCES_H

#include "inject/link/link.h"
#include "inject/util/thread.h"

struct sources {
    struct link *link;
    bool allowed;   /* by the job's variable */
    uint64_t *seen; /* a hash table of the keys of this connection's files */
    size_t seen_count;
    size_t open; /* files that are not yet sent */
    int64_t due; /* until when a flush waits for them */
    bool has_thread;

    struct wakeup wakeup;
    atomic_size_t bytes;  /* read for this connection */
    pthread_mutex_t lock; /* guards the two lists; nothing nests in it */
    struct source *unread, *unsent;
};

/* `variable` is the value of ENV_SOURCE, or NULL. */
void sources_init(struct sources *sources, struct link *link, const char *variable);
/* Takes the files of a trimmed cubin on. */
void sources_add(struct sources *sources, const struct buffer *cubin);
/* Queues those that have been read, as far as the link has little else to send. */
void sources_send(struct sources *sources);
/* Whether a flush or the exit should still wait for some. */
bool sources_are_due(struct sources *sources);
void sources_disconnected(struct sources *sources);

#endif
