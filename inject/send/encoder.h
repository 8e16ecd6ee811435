/* Turns the inbox's items into messages. For the courier's thread. */
#ifndef PCSAMP_INJECT_ENCODER_H
#define PCSAMP_INJECT_ENCODER_H

#include "inject/send/frames.h"
#include "inject/send/offers.h"
#include "inject/send/unsent.h"

struct encoder {
    struct link *link;
    struct inbox *inbox;
    struct offers offers;
    struct dictionary dictionary;
    struct frames frames;
    struct unsent unsent;
    struct definition *samplers; /* kept, for the next connection */
};

void encoder_init(struct encoder *encoder, struct link *link, struct inbox *inbox,
                  struct modules *modules, struct stacks *stacks);
/* Any kind but ITEM_FLUSHED. Data that is not `deliverable`, or has no room, is dropped and
 * counted. */
void encoder_put(struct encoder *encoder, const struct item *item, bool deliverable);

/* Reports the counters that have moved. */
void encoder_put_counters(struct encoder *encoder);
/* Counts what was never sent, and forgets what the daemon knew. */
void encoder_disconnected(struct encoder *encoder);

#endif
