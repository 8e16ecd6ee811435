// Built without -lineinfo, so its samples read no-lineinfo.
__global__ void smooth(float *out, int rounds)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = out[i], y = 1;
#pragma unroll 32
    for (int round = 0; round < rounds; round++) {
        x = x * 0.5f + y;
        y = y * 0.25f + 0.5f;
    }
    out[i] = x;
}
