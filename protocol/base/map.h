/* uthash for the daemon and the client. */
#ifndef PCSAMP_PROTOCOL_BASE_MAP_H
#define PCSAMP_PROTOCOL_BASE_MAP_H

#include "protocol/base/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)XXH3_64bits((key), (size)))
#define uthash_fatal(message) memory_exhausted()
#include <uthash.h>

/* Empties a map whose handle is called hh, passing each entry to `destroy`. */
#define MAP_DESTROY(head, destroy)                    \
    do {                                              \
        __typeof__(head) entry_ = (head);             \
        HASH_CLEAR(hh, head);                         \
        while (entry_) {                              \
            __typeof__(head) next_ = entry_->hh.next; \
            destroy(entry_);                          \
            entry_ = next_;                           \
        }                                             \
    } while (0)

#endif
