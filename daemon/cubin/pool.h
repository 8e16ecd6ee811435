/* Byte strings laid end to end, each stored once. A zeroed struct is an empty pool. */
#ifndef PCSAMP_DAEMON_CUBIN_POOL_H
#define PCSAMP_DAEMON_CUBIN_POOL_H

#include "protocol/base/buffer.h"

struct pool {
    struct buffer bytes;
    struct pool_entry *entries;
    int status; /* -ENOMEM or -E2BIG once an addition has failed; later ones do nothing */
};

/* Returns the offset of these bytes in the pool, which never outgrows TABLE_MAX_SIZE. */
uint32_t pool_add(struct pool *pool, const void *bytes, size_t size);
/* Likewise for a string and its NUL. */
uint32_t pool_add_string(struct pool *pool, const char *text);
void pool_release(struct pool *pool);

#endif
