#include "inject/host/python/quick_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

__attribute__((noinline)) static uint64_t hash_portably(const char *data, size_t size)
{
    return XXH3_64bits(data, size);
}

#ifdef __x86_64__
#include <wmmintrin.h>

enum {
    BLOCK = 16,
    STRIPE = 4 * BLOCK,
};

__attribute__((target("aes"))) static inline __m128i absorb(__m128i state, const char *block)
{
    return _mm_aesenc_si128(state, _mm_loadu_si128((const __m128i *)block));
}

__attribute__((target("aes"))) static inline __m128i join(__m128i state, __m128i other)
{
    return _mm_aesenc_si128(_mm_aesenc_si128(state, _mm_setzero_si128()), other);
}

/* One instruction a block, where XXH3 takes about eight. */
__attribute__((target("aes"))) uint64_t quick_hash(const char *data, size_t size)
{
    if (size < BLOCK || !__builtin_cpu_supports("aes"))
        return hash_portably(data, size);

    const char *last = data + size - BLOCK;
    __m128i state = _mm_set_epi64x(0x243f6a8885a308d3, (long long)size);
    state = _mm_aesenc_si128(state, state);
    if (last - data >= STRIPE) {
        __m128i lanes[] = {state, state, state, state};
        for (; last - data >= STRIPE; data += STRIPE) {
#pragma GCC unroll 4
            for (size_t i = 0; i < STRIPE / BLOCK; i++)
                lanes[i] = absorb(lanes[i], data + i * BLOCK);
        }
        state = join(join(join(lanes[0], lanes[1]), lanes[2]), lanes[3]);
    }
    for (; data < last; data += BLOCK)
        state = absorb(state, data);
    state = absorb(state, last);
    return quick_mix((uint64_t)state[0], (uint64_t)state[1]);
}
#else
uint64_t quick_hash(const char *data, size_t size)
{
    return hash_portably(data, size);
}
#endif
