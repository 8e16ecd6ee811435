#include "daemon/store/cubin_store.h"

#include "protocol/base/memory.h"
#include "protocol/wire/digest.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    WORKERS_MOST = 2
};

bool cubin_is_pending(const struct cubin *cubin)
{
    return cubin->state == CUBIN_WAITING || cubin->state == CUBIN_READING;
}

static void clear(struct cubin *cubin, enum cubin_state state)
{
    if (cubin->table) {
        cubin->store->bytes -= line_table_size(cubin->table);
        line_table_destroy(cubin->table);
    }
    buffer_release(&cubin->bytes);
    free(cubin->problem);
    cubin->table = NULL;
    cubin->problem = NULL;
    cubin->state = state;
}

static void destroy(struct cubin *cubin)
{
    clear(cubin, CUBIN_EVICTED);
    DL_DELETE(cubin->store->list, cubin);
    free(cubin);
}

static void destroy_if_useless(struct cubin *cubin)
{
    if (cubin->holds == 0 && (cubin->state == CUBIN_DAMAGED || cubin->state == CUBIN_EVICTED))
        destroy(cubin);
}

/* Tables that no process refers to go first. */
static void evict(struct cubin_store *store)
{
    struct cubin *cubin;
    struct cubin *next;

    for (int pass = 0; pass < 2; pass++) {
        DL_FOREACH (store->list, cubin) {
            if (store->bytes > store->bytes_most && cubin->table && cubin->pins == 0 &&
                (pass > 0 || cubin->holds == 0))
                clear(cubin, CUBIN_EVICTED);
        }
    }
    DL_FOREACH_SAFE (store->list, cubin, next)
        destroy_if_useless(cubin);
}

static cubin_worker_done on_read;

static void start_workers(struct cubin_store *store)
{
    struct cubin *cubin;

    DL_FOREACH (store->list, cubin) {
        if (cubin->state != CUBIN_WAITING || store->workers == WORKERS_MOST || store->closed)
            continue;
        store->workers++;
        cubin_worker_run(store->loop, store->reader, &cubin->bytes, on_read, cubin_hold(cubin));
        clear(cubin, CUBIN_READING);
    }
}

static void on_read(void *argument, struct line_table *table, const char *problem)
{
    struct cubin *cubin = argument;
    struct cubin_store *store = cubin->store;

    cubin->state = table ? CUBIN_READY : CUBIN_DAMAGED;
    cubin->table = table;
    cubin->problem = table ? NULL : must_strdup(problem);
    store->bytes += table ? line_table_size(table) : 0;
    store->workers--;
    cubin_drop(cubin);
    evict(store);
    start_workers(store);
    store->on_read(store->argument);
}

static struct cubin *use(struct cubin_store *store, struct cubin *cubin)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it supposes a head that is not first. */
    DL_DELETE(store->list, cubin);
    DL_APPEND(store->list, cubin);
    return cubin_hold(cubin);
}

static bool is_usable(const struct cubin *cubin)
{
    return cubin_is_pending(cubin) || cubin->state == CUBIN_READY;
}

struct cubin *cubin_store_find(struct cubin_store *store, uid_t user,
                               const uint8_t digest[static CUBIN_DIGEST_SIZE])
{
    struct cubin *cubin;

    DL_FOREACH (store->list, cubin) {
        if (is_usable(cubin) && cubin->sender == user &&
            !memcmp(cubin->digest, digest, CUBIN_DIGEST_SIZE))
            return use(store, cubin);
    }
    return NULL;
}

struct cubin *cubin_store_add(struct cubin_store *store, uid_t user, struct buffer *bytes)
{
    struct cubin fresh = {.store = store, .sender = user, .state = CUBIN_EVICTED};
    struct cubin *cubin;

    crypto_generichash(fresh.hash, sizeof(fresh.hash), bytes->data, bytes->size, NULL, 0);
    DL_FOREACH (store->list, cubin) {
        if (!memcmp(cubin->hash, fresh.hash, sizeof(fresh.hash)))
            break;
    }
    if (!cubin) {
        cubin_digest(bytes->data, bytes->size, fresh.digest);
        cubin = must_memdup(&fresh, 1, sizeof(fresh));
        DL_APPEND(store->list, cubin);
    }
    if (!is_usable(cubin)) {
        clear(cubin, CUBIN_WAITING);
        cubin->bytes = *bytes;
        *bytes = (struct buffer){0};
    }
    buffer_release(bytes);
    use(store, cubin);
    start_workers(store);
    return cubin;
}

void cubin_store_close(struct cubin_store *store)
{
    store->closed = true;
}

void cubin_store_release(struct cubin_store *store)
{
    struct cubin *cubin;
    struct cubin *next;

    DL_FOREACH_SAFE (store->list, cubin, next)
        destroy(cubin);
}

struct cubin *cubin_hold(struct cubin *cubin)
{
    cubin->holds++;
    return cubin;
}

void cubin_drop(struct cubin *cubin)
{
    if (!cubin)
        return;
    cubin->holds--;
    destroy_if_useless(cubin);
}

void cubin_pin(struct cubin *cubin)
{
    cubin_hold(cubin)->pins++;
}

void cubin_unpin(struct cubin *cubin)
{
    cubin->pins--;
    cubin_drop(cubin);
}
