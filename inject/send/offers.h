/* Cubins that were sampled: offered by digest, and sent if the daemon lacks them. */
#ifndef PCSAMP_INJECT_SEND_OFFERS_H
#define PCSAMP_INJECT_SEND_OFFERS_H

#include "inject/cubin/modules.h"
#include "inject/link/link.h"

struct offers {
    struct link *link;
    struct modules *modules;
    struct offer *open; /* not yet answered, or not yet sent whole */
    size_t bytes;
    uint64_t count;
};

/* Offers whatever the cache holds under a checksum that has appeared in a sample, once a
 * connection. */
void offers_make(struct offers *offers, uint64_t checksum);
void offers_answered(struct offers *offers, uint64_t id, bool wanted);
/* Queues the next chunks, as far as the link has little else to send. */
void offers_send(struct offers *offers);
void offers_release(struct offers *offers);

#endif
