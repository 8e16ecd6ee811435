/*
 * A hash for the launch path, where 3.10 and 3.11 need some kilobytes read on every walk. Its
 * values differ between processors.
 */
#ifndef PCSAMP_INJECT_PYTHON_QUICK_HASH_H
#define PCSAMP_INJECT_PYTHON_QUICK_HASH_H

#include <stddef.h>
#include <stdint.h>

uint64_t quick_hash(const char *data, size_t size);

static inline uint64_t quick_mix(uint64_t left, uint64_t right)
{
    __uint128_t product = (__uint128_t)(left ^ 0x9e3779b97f4a7c15) * (right ^ 0xd1b54a32d192ed03);

    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

#endif
