#pragma once

// Inlined into its caller, yet its time shows on its own line.
__device__ __forceinline__ unsigned scramble(unsigned x)
{
    return (x ^ (x >> 15)) * 0x2c1b3c6dU + (x ^ (x << 7)) * 0x297a2d39U; // hot: hash_keys
}
