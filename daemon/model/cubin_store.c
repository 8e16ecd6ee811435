#include "daemon/model/cubin_store.h"

#include "daemon/model/bulk.h"
#include "protocol/base/memory.h"
#include "protocol/wire/digest.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum {
    WORKERS_MAX = 3,
    TENANT_WORKERS_MAX = 2,
};

/* A cubin on its way from the disk. */
struct recall {
    uv_work_t work;
    struct cubin *cubin; /* held */
    struct file_name file;
    struct buffer bytes;
    int result;
};

bool cubin_is_pending(const struct cubin *cubin)
{
    return cubin->state == CUBIN_WAITING || cubin->state == CUBIN_READING;
}

struct file_name cubin_file(const struct cubin *cubin)
{
    return (struct file_name){FILE_CUBIN, cubin->identity.file};
}

static void release_charged(struct cubin *cubin, struct buffer *bytes)
{
    ledger_subtract(cubin->store->memory, cubin->identity.sender, bytes->size);
    buffer_release(bytes);
}

static void clear(struct cubin *cubin, enum cubin_state state)
{
    if (cubin->table) {
        ledger_subtract(&cubin->store->tables, cubin->identity.sender,
                        line_table_size(cubin->table));
        line_table_destroy(cubin->table);
    }
    release_charged(cubin, &cubin->bytes);
    free(cubin->problem);
    cubin->table = NULL;
    cubin->problem = NULL;
    cubin->state = state;
}

void cubin_saved(struct cubin *cubin, size_t file_bytes)
{
    release_charged(cubin, &cubin->unsaved);
    cubin->file_bytes = file_bytes;
}

void cubin_discard_file(struct cubin *cubin)
{
    if (cubin->file_bytes == 0)
        return;
    state_dir_discard(cubin->store->dir, cubin_file(cubin), false);
    cubin->file_bytes = 0;
    /* The removal comes later, and must not hit a new copy. */
    cubin->identity.file = ++cubin->store->dir->last_id;
}

static void destroy(struct cubin *cubin)
{
    clear(cubin, CUBIN_EVICTED);
    cubin_discard_file(cubin);
    release_charged(cubin, &cubin->unsaved);
    DL_DELETE(cubin->store->list, cubin);
    free(cubin);
}

static void destroy_if_useless(struct cubin *cubin)
{
    if (cubin->holds == 0 && (cubin->state != CUBIN_READY || cubin->store->dir))
        destroy(cubin);
}

/* Of the tenant with the most, and if possible one that no process refers to. */
static struct cubin *next_to_evict(const struct cubin_store *store)
{
    struct tenant largest = ledger_largest(&store->tables);
    struct cubin *found = NULL;
    struct cubin *cubin;

    DL_FOREACH (store->list, cubin) {
        if (cubin->table && cubin->pins == 0 && tenant_equals(cubin->identity.sender, largest) &&
            (!found || (found->holds > 0 && cubin->holds == 0)))
            found = cubin;
    }
    return found;
}

void cubin_store_tidy(struct cubin_store *store)
{
    struct cubin *cubin;

    while (store->tables.total > store->bytes_max && (cubin = next_to_evict(store))) {
        clear(cubin, CUBIN_EVICTED);
        destroy_if_useless(cubin);
    }
}

static void start_workers(struct cubin_store *store);

static void on_read(void *argument, struct line_table *table, const char *problem)
{
    struct cubin *cubin = argument;
    struct cubin_store *store = cubin->store;

    cubin->state = table ? CUBIN_READY : problem ? CUBIN_DAMAGED : CUBIN_EVICTED;
    cubin->table = table;
    cubin->problem = problem ? must_strdup(problem) : NULL;
    ledger_add(&store->tables, cubin->identity.sender, table ? line_table_size(table) : 0);
    ledger_subtract(&store->workers, cubin->identity.sender, 1);
    cubin_drop(cubin);
    cubin_store_tidy(store);
    start_workers(store);
    store->on_read(store->argument);
}

static void read_file(uv_work_t *work)
{
    struct recall *recall = work->data;
    struct buffer records;

    recall->result = state_dir_read(recall->cubin->store->dir, recall->file, &records);
    if (recall->result == 0)
        recall->result = bulk_read_bytes(&records, &recall->bytes);
    buffer_release(&records);
}

static void on_file_read(uv_work_t *work, int status)
{
    struct recall *recall = work->data;
    struct cubin *cubin = recall->cubin;

    (void)status;
    if (recall->result == 0) {
        cubin_worker_run(work->loop, cubin->store->reader, &recall->bytes, on_read, cubin);
    } else if (recall->result == -EBADMSG) {
        state_dir_set_aside(cubin->store->dir, recall->file);
        cubin_discard_file(cubin);
        on_read(cubin, NULL, "a cubin's file in the state directory is damaged or missing");
    } else {
        on_read(cubin, NULL, NULL);
    }
    buffer_release(&recall->bytes);
    free(recall);
}

static void start_worker(struct cubin_store *store, struct cubin *cubin)
{
    ledger_add(&store->workers, cubin->identity.sender, 1);
    cubin_hold(cubin);
    if (cubin->bytes.size > 0) {
        cubin_worker_run(store->loop, store->reader, &cubin->bytes, on_read, cubin);
    } else {
        struct recall *recall = must_calloc(1, sizeof(*recall));

        *recall = (struct recall){.work.data = recall, .cubin = cubin, .file = cubin_file(cubin)};
        uv_queue_work(store->loop, &recall->work, read_file, on_file_read);
    }
    clear(cubin, CUBIN_READING);
}

/* Tenants with no worker come first. */
static void start_workers(struct cubin_store *store)
{
    struct cubin *cubin;

    for (uint64_t max = 1; max <= TENANT_WORKERS_MAX && !store->closed; max++) {
        DL_FOREACH (store->list, cubin) {
            if (store->workers.total == WORKERS_MAX)
                return;
            if (cubin->state == CUBIN_WAITING &&
                ledger_get(&store->workers, cubin->identity.sender) < max)
                start_worker(store, cubin);
        }
    }
}

static struct cubin *use(struct cubin_store *store, struct cubin *cubin)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it supposes a head that is not first. */
    DL_DELETE(store->list, cubin);
    DL_APPEND(store->list, cubin);
    return cubin_hold(cubin);
}

void cubin_recall(struct cubin *cubin)
{
    struct cubin_store *store = cubin->store;

    use(store, cubin)->holds--;
    if (cubin->state != CUBIN_EVICTED || cubin->file_bytes == 0)
        return;
    cubin->state = CUBIN_WAITING;
    start_workers(store);
}

static bool is_from(const struct cubin *cubin, struct tenant sender)
{
    return cubin->identity.sender.uid == sender.uid && cubin->identity.sender.realm == sender.realm;
}

static bool is_usable(const struct cubin *cubin)
{
    return cubin_is_pending(cubin) || cubin->state == CUBIN_READY;
}

struct cubin *cubin_store_find(struct cubin_store *store, struct tenant sender,
                               const uint8_t digest[static CUBIN_DIGEST_SIZE])
{
    struct cubin *cubin;

    DL_FOREACH (store->list, cubin) {
        bool kept = cubin->file_bytes > 0 || cubin->unsaved.size > 0;

        if ((store->dir ? kept && cubin->state != CUBIN_DAMAGED : is_usable(cubin)) &&
            is_from(cubin, sender) && !memcmp(cubin->identity.digest, digest, CUBIN_DIGEST_SIZE))
            return use(store, cubin);
    }
    return NULL;
}

struct cubin *cubin_store_restore(struct cubin_store *store, const struct cubin_identity *identity,
                                  size_t file_bytes)
{
    struct cubin *cubin = must_calloc(1, sizeof(*cubin));

    *cubin = (struct cubin){
        .store = store, .identity = *identity, .state = CUBIN_EVICTED, .file_bytes = file_bytes};
    DL_APPEND(store->list, cubin);
    return cubin_hold(cubin);
}

static struct cubin *find_or_make(struct cubin_store *store, struct tenant sender,
                                  const struct buffer *bytes)
{
    struct cubin_identity identity = {.sender = sender};
    struct cubin *cubin;

    crypto_generichash(identity.hash, sizeof(identity.hash), bytes->data, bytes->size, NULL, 0);
    DL_FOREACH (store->list, cubin) {
        if (!memcmp(cubin->identity.hash, identity.hash, sizeof(identity.hash)) &&
            is_from(cubin, sender))
            return use(store, cubin);
    }
    cubin_digest(bytes->data, bytes->size, identity.digest);
    identity.file = store->dir ? ++store->dir->last_id : 0;
    return cubin_store_restore(store, &identity, 0);
}

struct cubin *cubin_store_add(struct cubin_store *store, struct tenant sender, struct buffer *bytes)
{
    struct cubin *cubin = find_or_make(store, sender, bytes);

    if (store->dir && cubin->file_bytes == 0 && cubin->unsaved.size == 0) {
        bulk_write_bytes(&cubin->unsaved, bytes);
        ledger_add(store->memory, sender, cubin->unsaved.size);
    }
    if (!is_usable(cubin)) {
        clear(cubin, CUBIN_WAITING);
        cubin->bytes = *bytes;
        *bytes = (struct buffer){0};
        ledger_add(store->memory, sender, cubin->bytes.size);
    }
    buffer_release(bytes);
    start_workers(store);
    return cubin;
}

uint64_t cubin_store_bytes(const struct cubin_store *store, struct caller caller)
{
    const struct cubin *cubin;
    uint64_t bytes = 0;

    DL_FOREACH (store->list, cubin) {
        if (cubin->table && caller_reaches(caller, cubin->identity.sender.uid))
            bytes += line_table_size(cubin->table);
    }
    return bytes;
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
    ledger_release(&store->workers);
    ledger_release(&store->tables);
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
