/*
 * Trimmed copies of the cubins that the job has loaded, kept until one is sampled. The oldest give
 * way when the cache is full. Any thread may call; the lock is never held across another call.
 */
#ifndef PCSAMP_INJECT_MODULES_H
#define PCSAMP_INJECT_MODULES_H

#include "protocol/base/buffer.h"
#include "protocol/protocol.h"

#include <pthread.h>

struct module {
    struct module *prev, *next;
    uint64_t checksum; /* as CUPTI's samples give it */
    uint8_t digest[CUBIN_DIGEST_SIZE];
    struct buffer cubin;
    uint64_t offer; /* the sender's, once taken */
    size_t sent;
    bool wanted;
};

struct modules {
    pthread_mutex_t lock;
    struct module *list; /* oldest first */
    size_t bytes;
};

void modules_init(struct modules *modules);
void modules_add(struct modules *modules, uint64_t checksum, const void *cubin, size_t size);
/* Hands over a module with that checksum, or returns NULL. There can be several. */
struct module *modules_take(struct modules *modules, uint64_t checksum);
void modules_clear(struct modules *modules);
void module_destroy(struct module *module);

#endif
