#include "inl.cuh"
__device__ __forceinline__ float only_c(const float *p) { return mid(p, 1) * p[7]; }
__global__ void k_link_c(float *o) { o[0] = only_c(o); }
