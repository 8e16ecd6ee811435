#include "daemon/cubin/pool.h"

#include "daemon/cubin/table_format.h"

#include <errno.h>

#define HASH_NONFATAL_OOM 1
#include "protocol/base/map.h"

struct pool_entry {
    UT_hash_handle hh;
    uint32_t offset;
    uint8_t key[];
};

static uint32_t fail(struct pool *pool, int status)
{
    pool->status = status;
    return 0;
}

uint32_t pool_add(struct pool *pool, const void *bytes, size_t size)
{
    struct pool_entry *entry;

    if (pool->status < 0)
        return 0;
    HASH_FIND(hh, pool->entries, bytes, (unsigned)size, entry);
    if (entry)
        return entry->offset;
    if (size > TABLE_MAX_SIZE - pool->bytes.size)
        return fail(pool, -E2BIG);

    entry = malloc(sizeof(*entry) + size);
    if (!entry)
        return fail(pool, -ENOMEM);
    entry->offset = (uint32_t)pool->bytes.size;
    memcpy(entry->key, bytes, size);
    HASH_ADD_KEYPTR(hh, pool->entries, entry->key, (unsigned)size, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return fail(pool, -ENOMEM);
    }
    buffer_append(&pool->bytes, bytes, size);
    return pool->bytes.failed ? fail(pool, -ENOMEM) : entry->offset;
}

uint32_t pool_add_string(struct pool *pool, const char *text)
{
    return pool->status < 0 ? 0 : pool_add(pool, text, strlen(text) + 1);
}

void pool_release(struct pool *pool)
{
    MAP_DESTROY(pool->entries, free);
    buffer_release(&pool->bytes);
}
