/* Maps the cubin checksums in one process's samples to the cubins. For the loop's thread. */
#ifndef PCSAMP_DAEMON_MODEL_BINDINGS_H
#define PCSAMP_DAEMON_MODEL_BINDINGS_H

#include "daemon/model/cubin_store.h"

struct binding {
    uint64_t checksum;
    struct cubin *cubin; /* held; NULL until it has arrived */
    bool offered;        /* by the process, under this digest */
    uint8_t digest[CUBIN_DIGEST_SIZE];
    bool shared; /* two of its cubins have this checksum, so neither is used */

    uint64_t offer; /* the offer whose bytes are due, if `awaited` is not 0 */
    size_t awaited; /* the size of that cubin */
};

/* A zeroed struct is empty. Pointers into it last until the next bindings_get(). */
struct bindings {
    struct binding *items;
    size_t count;
    size_t room;
};

struct binding *bindings_find(const struct bindings *bindings, uint64_t checksum);
/* Finds or adds; NULL past LIMIT_OFFERS. */
struct binding *bindings_get(struct bindings *bindings, uint64_t checksum);
bool bindings_are_pending(const struct bindings *bindings);
void bindings_release(struct bindings *bindings);

/* Takes over a hold on `cubin`, which may be NULL. */
void binding_set(struct binding *binding, struct cubin *cubin);
/* Why the checksum has no line table, or NULL if it has one. `binding` may be NULL. */
const char *binding_problem(const struct binding *binding);
/* Whether it can get a line table only if the cubin is sent again. */
bool binding_lacks_cubin(const struct binding *binding);

#endif
