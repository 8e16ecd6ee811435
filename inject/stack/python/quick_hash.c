#include "inject/stack/python/quick_hash.h"

uint64_t quick_hash_portably(const char *data, size_t size)
{
    return XXH3_64bits(data, size);
}

#ifdef __x86_64__
enum {
    PAIRS = 4,
    STRIPE = PAIRS * QUICK_BLOCK,
};

/* A round takes four cycles and two can begin in each, so eight lanes keep the processor busy. */
uint64_t quick_hash_long(const char *data, size_t size)
{
    const char *back = data + size - STRIPE;
    struct quick_pair pairs[PAIRS];
    uint64_t hash = size;

#pragma GCC unroll 4
    for (size_t i = 0; i < PAIRS; i++)
        pairs[i] = quick_begin(data + i * QUICK_BLOCK, back + i * QUICK_BLOCK);
    for (data += STRIPE; data < back; data += STRIPE) {
        back -= STRIPE;
#pragma GCC unroll 4
        for (size_t i = 0; i < PAIRS; i++)
            quick_absorb(&pairs[i], data + i * QUICK_BLOCK, back + i * QUICK_BLOCK);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < PAIRS; i++)
        hash = (hash << 13 | hash >> 51) + quick_end(pairs[i]);
    return hash;
}
#endif
