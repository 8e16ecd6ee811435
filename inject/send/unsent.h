/* Counts the data in messages that a broken connection leaves unsent, so that its loss is exact. */
#ifndef PCSAMP_INJECT_SEND_UNSENT_H
#define PCSAMP_INJECT_SEND_UNSENT_H

#include "inject/link/link.h"
#include "inject/util/queue.h"

/* A zeroed struct is empty. */
struct unsent {
    struct buffer entries;
};

/* If the message just written is never sent whole, `amount` is to be added to `counter`. */
void unsent_note(struct unsent *unsent, const struct link *link, enum counter counter,
                 uint64_t amount);
/* Once the connection is gone. */
void unsent_count(struct unsent *unsent, const struct link *link, struct queue *queue);

#endif
