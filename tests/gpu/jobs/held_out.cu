// Kernels that played no part in choosing the report's rules, and their usual improvements.
#include "repeat.cuh"

struct Particle {
    float mass, charge, position[3], velocity[3], force[3], colour[5];
};

// The improved form keeps the masses in an array of their own.
template <int Floats> __global__ void weigh(const float *particles, float *out)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;

    out[at] = 9.81f * particles[size_t(at) * Floats];
}

template <bool Shuffled> __global__ void sum_blocks(const float *in, float *out)
{
    __shared__ float sums[256];
    float sum = in[blockIdx.x * blockDim.x + threadIdx.x];

    if (Shuffled) {
        for (int step = 16; step; step /= 2)
            sum += __shfl_down_sync(~0u, sum, step);
        if (threadIdx.x % 32 == 0)
            sums[threadIdx.x / 32] = sum;
        __syncthreads();
        if (threadIdx.x == 0)
            out[blockIdx.x] =
                sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7];
        return;
    }
    sums[threadIdx.x] = sum;
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        if (threadIdx.x % (2 * step) == 0)
            sums[threadIdx.x] += sums[threadIdx.x + step];
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}

// The input is all zeros, so most elements fall into one bin, as those of a dark image do.
template <bool InShared>
__global__ void histogram(const unsigned *in, unsigned *bins, unsigned count)
{
    __shared__ unsigned own[256];

    own[threadIdx.x] = 0;
    __syncthreads();
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        atomicAdd((InShared ? own : bins) + (in[i] + i * i / 7 % 8) % 256, 1);
    __syncthreads();
    if (InShared && own[threadIdx.x])
        atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}

// A matrix times a vector, with a thread or a warp for each row.
template <int Lanes> __global__ void multiply(const float *matrix, float *out, int columns)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, row = thread / Lanes;
    float sum = 0;

    for (int column = thread % Lanes; column < columns; column += Lanes)
        sum += matrix[row * columns + column] * matrix[column];
    for (int step = Lanes / 2; step; step /= 2)
        sum += __shfl_down_sync(~0u, sum, step);
    if (thread % Lanes == 0)
        out[row] = sum;
}

template <bool Approximate> __global__ void oscillate(float *out, int rounds, float exponent)
{
    float x = threadIdx.x * 0.001f;

    for (int round = 0; round < rounds; round++)
        x = Approximate ? __powf(__sinf(x) + 1.5f, exponent) : powf(sinf(x) + 1.5f, exponent);
    out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

int main(int argc, char **argv)
{
    constexpr int FLOATS = sizeof(Particle) / sizeof(float);
    const Cases cases = {
        {"structs",
         [](bool cured) {
             start(cured ? weigh<1> : weigh<FLOATS>, WORDS / FLOATS / 256, 256, 0, from, to);
         }},
        {"reduction",
         [](bool cured) {
             start(cured ? sum_blocks<true> : sum_blocks<false>, WORDS / 256, 256, 0, from, to);
         }},
        {"histogram",
         [](bool cured) {
             start(cured ? histogram<true> : histogram<false>, 8 * sms, 256, 0, (unsigned *)from,
                   (unsigned *)to, WORDS / 16);
         }},
        {"rows",
         [](bool cured) {
             start(cured ? multiply<32> : multiply<1>, cured ? 1024 : 32, 256, 0, from, to, 8192);
         }},
        {"functions",
         [](bool cured) {
             start(cured ? oscillate<true> : oscillate<false>, 32 * sms, 256, 0, to, 200, 0.7f);
         }},
    };

    repeat(cases, argc, argv);
}
