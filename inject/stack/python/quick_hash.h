/*
 * A hash for the launch path, where 3.10 and 3.11 need some kilobytes read on every walk. Most
 * texts are a few blocks long, so that a call or a long chain of rounds would be most of their
 * cost. Its values differ between processors.
 */
#ifndef PCSAMP_INJECT_STACK_PYTHON_QUICK_HASH_H
#define PCSAMP_INJECT_STACK_PYTHON_QUICK_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define QUICK_INLINE __attribute__((always_inline)) static inline

enum {
    QUICK_BLOCK = 16,
    QUICK_LONG = 256,
};

QUICK_INLINE uint64_t quick_mix(uint64_t left, uint64_t right)
{
    __uint128_t product = (__uint128_t)(left ^ 0x9e3779b97f4a7c15) * (right ^ 0xd1b54a32d192ed03);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

QUICK_INLINE uint64_t quick_mix_block(const char *data)
{
    uint64_t left, right;

    memcpy(&left, data, sizeof(left));
    memcpy(&right, data + sizeof(left), sizeof(right));
    return quick_mix(left, right);
}

/* For quick_hash() alone. */
uint64_t quick_hash_portably(const char *data, size_t size);
uint64_t quick_hash_long(const char *data, size_t size);

#ifdef __x86_64__
typedef uint64_t quick_block __attribute__((vector_size(QUICK_BLOCK)));

#define QUICK_SEED ((quick_block){0x243f6a8885a308d3, 0x13198a2e03707344})

/* Intrinsics are inlined only into code that is built to need their instructions throughout. */
#define QUICK_ROUND(kind, state, block) \
    __asm__ volatile(kind " %1, %0, %0" : "+x"(state) : "xm"(block))

/*
 * Two lanes that read from both ends until they meet, and may overlap there. One encrypts and one
 * decrypts, so that they differ even on the same bytes.
 */
struct quick_pair {
    quick_block forward, backward;
};

QUICK_INLINE quick_block quick_block_at(const char *data)
{
    quick_block block;

    memcpy(&block, data, sizeof(block));
    return block;
}

QUICK_INLINE struct quick_pair quick_begin(const char *front, const char *back)
{
    return (struct quick_pair){QUICK_SEED ^ quick_block_at(front),
                               QUICK_SEED ^ quick_block_at(back)};
}

QUICK_INLINE void quick_stir(struct quick_pair *pair)
{
    QUICK_ROUND("vaesenc", pair->forward, QUICK_SEED);
    QUICK_ROUND("vaesdec", pair->backward, QUICK_SEED);
}

/* After one round alone, a changed letter can be four small changes, which a number cancels. */
QUICK_INLINE void quick_absorb(struct quick_pair *pair, const char *front, const char *back)
{
    quick_stir(pair);
    QUICK_ROUND("vaesenc", pair->forward, quick_block_at(front));
    QUICK_ROUND("vaesdec", pair->backward, quick_block_at(back));
}

/* Lanes that are joined before a change has spread through all of each can cancel it. */
QUICK_INLINE uint64_t quick_end(struct quick_pair pair)
{
    quick_stir(&pair);
    quick_stir(&pair);
    quick_stir(&pair);
    return (pair.forward ^ pair.backward)[0];
}

QUICK_INLINE uint64_t quick_hash(const char *data, size_t size)
{
    if (size < QUICK_BLOCK)
        return XXH3_64bits(data, size);
    if (size <= 2 * sizeof(quick_block))
        return quick_mix_block(data) + 2 * quick_mix_block(data + size - QUICK_BLOCK) + size;
    if (__builtin_expect(!(__builtin_cpu_supports("aes") && __builtin_cpu_supports("avx")), 0))
        return quick_hash_portably(data, size);
    if (__builtin_expect(size >= QUICK_LONG, 0))
        return quick_hash_long(data, size);

    const char *back = data + size - QUICK_BLOCK;
    struct quick_pair pair = quick_begin(data, back);

#pragma GCC unroll 8
    for (size_t at = QUICK_BLOCK; at < QUICK_LONG / 2; at += QUICK_BLOCK) {
        if (2 * at >= size)
            break;
        quick_absorb(&pair, data + at, back - at);
    }
    return quick_end(pair) + size;
}
#else
QUICK_INLINE uint64_t quick_hash(const char *data, size_t size)
{
    return quick_hash_portably(data, size);
}
#endif

#endif
