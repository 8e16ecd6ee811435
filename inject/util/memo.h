/* A cache from fingerprints to values, which all threads share without a lock. */
#ifndef PCSAMP_INJECT_UTIL_MEMO_H
#define PCSAMP_INJECT_UTIL_MEMO_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* 512 KiB if all are touched. One compiled model can launch from thousands of lines. */
    MEMO_SETS = 8192,
    MEMO_WAYS = 4,
};

/* The check is the fingerprint XOR the value, so halves of two racing writes match nothing. */
struct memo_entry {
    _Atomic uint64_t check;
    _Atomic uint64_t value;
};

struct memo {
    _Alignas(64) struct memo_entry sets[MEMO_SETS][MEMO_WAYS];
};

static inline uint64_t memo_half(_Atomic uint64_t *half)
{
    return atomic_load_explicit(half, memory_order_acquire);
}

static inline void memo_store(struct memo_entry *entry, uint64_t fingerprint, uint64_t value)
{
    atomic_store_explicit(&entry->check, fingerprint ^ value, memory_order_release);
    atomic_store_explicit(&entry->value, value, memory_order_release);
}

/* Returns the entry that holds the value, or NULL. */
static inline struct memo_entry *memo_find(struct memo *memo, uint64_t fingerprint, uint64_t *value)
{
    struct memo_entry *set = memo->sets[fingerprint % MEMO_SETS];

#pragma GCC unroll 4
    for (size_t way = 0; way < MEMO_WAYS; way++) {
        *value = memo_half(&set[way].value);
        if ((memo_half(&set[way].check) ^ *value) == fingerprint)
            return &set[way];
    }
    return NULL;
}

/* The set's oldest entry gives way. */
static inline void memo_add(struct memo *memo, uint64_t fingerprint, uint64_t value)
{
    struct memo_entry *set = memo->sets[fingerprint % MEMO_SETS];

    for (size_t way = MEMO_WAYS - 1; way > 0; way--) {
        uint64_t older = memo_half(&set[way - 1].value);

        memo_store(&set[way], memo_half(&set[way - 1].check) ^ older, older);
    }
    memo_store(&set[0], fingerprint, value);
}

#endif
