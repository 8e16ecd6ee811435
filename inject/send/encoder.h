/* Turns the inbox's items into messages. For the courier's thread. */
#ifndef PCSAMP_INJECT_ENCODER_H
#define PCSAMP_INJECT_ENCODER_H

#include "inject/send/dictionary.h"
#include "inject/send/offers.h"

struct encoder {
    struct link *link;
    struct inbox *inbox;
    struct offers offers;
    struct dictionary dictionary;
    uint64_t reported[COUNTER_COUNT];
};

void encoder_init(struct encoder *encoder, struct link *link, struct inbox *inbox,
                  struct modules *modules);
/* Any kind of item but ITEM_FLUSHED. What the link has no room for is dropped and counted. */
void encoder_put(struct encoder *encoder, const struct item *item);
/* Reports the counters that have moved. */
void encoder_put_counters(struct encoder *encoder);
void encoder_release(struct encoder *encoder);

#endif
