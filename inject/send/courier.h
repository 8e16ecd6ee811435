/*
 * The thread that talks to the daemon, and finds one again when it is gone. It makes no CUPTI call,
 * so nothing on the GPU delays it.
 */
#ifndef PCSAMP_INJECT_COURIER_H
#define PCSAMP_INJECT_COURIER_H

#include "inject/control/collector.h"
#include "inject/send/encoder.h"

#include <stdatomic.h>

struct courier {
    struct collector *collector;
    struct link link;
    struct encoder encoder;
    bool connected; /* as far as the rest of this goes */
    bool absence_logged;
    int64_t next_attempt; /* to connect */
    int64_t give_up_at;   /* when collection ends unless a daemon has given an order; or 0 */
    int64_t brisk_until;
    uint64_t first_order; /* the number of this connection's first, or 0 */
    bool in_step;         /* the inbox has reached it, so its data is for this daemon */
    uint64_t flushed_id;  /* to be confirmed once no cubin is on its way; or 0 */
    int64_t flushed_until;
    bool collecting; /* as last ordered */
    bool said_goodbye;

    atomic_bool answered; /* the first daemon has given an order, or there is none */
    atomic_bool owing;    /* from an order to collect until its last data is sent */
};

bool courier_start(struct courier *courier, struct collector *collector);
/* From inside cuInit: waits a bounded time for the first order. */
void courier_await_answer(struct courier *courier);
/* From the exiting thread, once the collector has finished: waits until all is delivered. */
void courier_await_delivery(struct courier *courier, int64_t deadline);

#endif
