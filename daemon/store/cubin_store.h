/*
 * The line tables of all cubins received, by a BLAKE2b hash of their bytes. Those used longest ago
 * are evicted when the store is full. For the loop's thread.
 */
#ifndef PCSAMP_CUBIN_STORE_H
#define PCSAMP_CUBIN_STORE_H

#include "daemon/store/cubin_worker.h"
#include "protocol/protocol.h"

enum cubin_state {
    CUBIN_WAITING,
    CUBIN_READING,
    CUBIN_READY,
    CUBIN_DAMAGED,
    CUBIN_EVICTED,
};

struct cubin {
    struct cubin *prev, *next;
    struct cubin_store *store;
    uint8_t hash[32];
    uid_t sender; /* only this user's offers can find it by digest */
    uint8_t digest[CUBIN_DIGEST_SIZE];
    enum cubin_state state;
    struct buffer bytes;      /* while it waits */
    struct line_table *table; /* while it is ready */
    char *problem;            /* while it is damaged */
    unsigned holds;           /* keep this struct */
    unsigned pins;            /* keep its table too, for another thread to read */
};

struct cubin_store {
    uv_loop_t *loop;
    const char *reader; /* the path of pcsamp-cubin */
    size_t bytes_most;
    void (*on_read)(void *argument);
    void *argument;

    struct cubin *list; /* used longest ago first */
    size_t bytes;
    unsigned workers;
    bool closed;
};

/* Both return a hold. Finding gives NULL unless the cubin need not be sent again. */
struct cubin *cubin_store_find(struct cubin_store *store, uid_t user,
                               const uint8_t digest[static CUBIN_DIGEST_SIZE]);
struct cubin *cubin_store_add(struct cubin_store *store, uid_t user, struct buffer *bytes);
/* Starts no more workers. Destroy the store once the loop has ended and all holds are dropped. */
void cubin_store_close(struct cubin_store *store);
void cubin_store_release(struct cubin_store *store);

struct cubin *cubin_hold(struct cubin *cubin);
void cubin_drop(struct cubin *cubin);
void cubin_pin(struct cubin *cubin);
void cubin_unpin(struct cubin *cubin);
bool cubin_is_pending(const struct cubin *cubin);

#endif
