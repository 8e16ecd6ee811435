/* The thread that talks to the daemon. It makes no CUPTI call, so nothing on the GPU delays it. */
#ifndef PCSAMP_INJECT_COURIER_H
#define PCSAMP_INJECT_COURIER_H

#include "inject/collect/collector.h"
#include "inject/send/encoder.h"

struct courier {
    struct link *link;
    struct inbox *inbox;
    struct collector *collector;
    struct encoder encoder;
    uint64_t flushed_id; /* to be confirmed once no cubin is on its way; or 0 */
    int64_t flushed_until;
    bool stopped;
    bool said_goodbye;
    atomic_bool exiting;
    atomic_bool busy; /* it has, or may get, something to deliver */
};

/* `collecting` tells whether the daemon has asked for data. Takes the link over if it starts. */
bool courier_start(struct courier *courier, struct link *link, struct collector *collector,
                   bool collecting);
/* From the exiting thread: waits until everything is delivered, or for `limit`. */
void courier_finish(struct courier *courier, int64_t limit);

#endif
