// Brightens and fades a square image, over and over. One of the two kernels is needlessly slow.
#include <cstdio>

constexpr int SIDE = 8192;
constexpr int BLOCK = 256;

__global__ void brighten(float *out, const float *in, float gain)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int column = blockIdx.y;
    float pixel = in[row * SIDE + column] * gain;

    out[row * SIDE + column] = fminf(pixel, 1.0f);
}

__global__ void fade(float *out, const float *in)
{
    int at = blockIdx.x * blockDim.x + threadIdx.x;

    out[at] = 0.5f * in[at] + 0.1f;
}

int main()
{
    size_t bytes = sizeof(float) * SIDE * SIDE;
    float *image, *bright, corner;

    cudaMalloc(&image, bytes);
    cudaMalloc(&bright, bytes);
    cudaMemset(image, 0, bytes);
    for (int frame = 0; frame < 200; frame++) {
        brighten<<<dim3(SIDE / BLOCK, SIDE), BLOCK>>>(bright, image, 1.5f);
        fade<<<SIDE * SIDE / BLOCK, BLOCK>>>(image, bright);
    }
    cudaError_t error = cudaMemcpy(&corner, image, sizeof(corner), cudaMemcpyDeviceToHost);
    if (error != cudaSuccess) {
        fprintf(stderr, "image: %s\n", cudaGetErrorString(error));
        return 1;
    }
    printf("the corner has settled at %.2f\n", corner);
    return 0;
}
