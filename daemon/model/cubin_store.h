/*
 * The line tables of the cubins received, by tenant and by a BLAKE2b hash of their bytes. Tenants
 * share nothing, so none can poison another's cubin or learn that it is here. A table that was
 * evicted is read again from the state directory, if there is one. For the loop's thread.
 */
#ifndef PCSAMP_DAEMON_MODEL_CUBIN_STORE_H
#define PCSAMP_DAEMON_MODEL_CUBIN_STORE_H

#include "daemon/disk/directory.h"
#include "daemon/model/cubin_worker.h"
#include "daemon/model/tenant.h"
#include "protocol/protocol.h"

enum cubin_state {
    CUBIN_WAITING,
    CUBIN_READING,
    CUBIN_READY,
    CUBIN_DAMAGED,
    CUBIN_EVICTED,
};

/* What the state directory keeps of one, beside its bytes. */
struct cubin_identity {
    struct tenant sender;
    uint8_t hash[32];
    uint8_t digest[CUBIN_DIGEST_SIZE];
    uint64_t file; /* or 0 */
};

struct cubin {
    struct cubin *prev, *next;
    struct cubin_store *store;
    struct cubin_identity identity;

    enum cubin_state state;
    struct buffer bytes;      /* while it waits, unless they are to come from its file */
    struct line_table *table; /* while it is ready */
    char *problem;            /* while it is damaged */
    unsigned holds;           /* references that keep this struct */
    unsigned pins;            /* those that also keep `table`, for another thread to read */

    struct buffer unsaved; /* its file's records; they do not change until cubin_saved() */
    size_t file_bytes;     /* 0 unless it is on the disk */
};

struct cubin_store {
    uv_loop_t *loop;
    const char *reader; /* the path of pcsamp-cubin */
    uint64_t bytes_max;
    struct state_dir *dir; /* or NULL */
    struct ledger *memory; /* is charged for cubins that wait to be read or saved */
    void (*on_read)(void *argument);
    void *argument;

    struct cubin *list; /* least recently used first */
    struct ledger tables;
    struct ledger workers;
    bool closed;
};

/* All three return a hold. cubin_store_find() gives NULL if the cubin has to be sent. */
struct cubin *cubin_store_find(struct cubin_store *store, struct tenant sender,
                               const uint8_t digest[static CUBIN_DIGEST_SIZE]);
struct cubin *cubin_store_add(struct cubin_store *store, struct tenant sender,
                              struct buffer *bytes);
struct cubin *cubin_store_restore(struct cubin_store *store, const struct cubin_identity *identity,
                                  size_t file_bytes);
/* Evicts the tables that are past the limit. */
void cubin_store_tidy(struct cubin_store *store);
/* The memory of the tables that the caller may see. */
uint64_t cubin_store_bytes(const struct cubin_store *store, struct caller caller);
/* Starts no more workers. Destroy the store once the loop has ended and all holds are dropped. */
void cubin_store_close(struct cubin_store *store);
void cubin_store_release(struct cubin_store *store);

struct cubin *cubin_hold(struct cubin *cubin);
void cubin_drop(struct cubin *cubin);
void cubin_pin(struct cubin *cubin);
void cubin_unpin(struct cubin *cubin);
bool cubin_is_pending(const struct cubin *cubin);
/* Has an evicted table read again, if its cubin is on the disk. */
void cubin_recall(struct cubin *cubin);
struct file_name cubin_file(const struct cubin *cubin);
void cubin_saved(struct cubin *cubin, size_t file_bytes);
/* Deletes its file at the next save. */
void cubin_discard_file(struct cubin *cubin);

#endif
