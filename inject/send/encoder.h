/* Turns the queue's items into messages. For the sender's thread. */
#ifndef PCSAMP_INJECT_SEND_ENCODER_H
#define PCSAMP_INJECT_SEND_ENCODER_H

#include "inject/send/frames.h"
#include "inject/send/offers.h"
#include "inject/send/unsent.h"

struct encoder {
    struct link *link;
    struct queue *queue;
    struct offers offers;
    struct dictionary dictionary;
    struct frames frames;
    struct unsent unsent;
    struct definition *samplers, *gpu_limits; /* kept, for the next connection */
};

void encoder_init(struct encoder *encoder, struct link *link, struct queue *queue,
                  struct modules *modules, struct stacks *stacks);
/* Any kind but ITEM_FLUSHED. Data that is not `deliverable`, or has no room, is dropped and
 * counted. */
void encoder_put(struct encoder *encoder, const struct item *item, bool deliverable);

/* Reports the counters that have moved. */
void encoder_put_counters(struct encoder *encoder);
/* Counts what was never sent, and forgets what the daemon knew. */
void encoder_disconnected(struct encoder *encoder);

#endif
