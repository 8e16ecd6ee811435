// The same kernel as in twin-b.cu, on other lines. CUPTI's checksum cannot tell the cubins apart.
extern "C" __global__ void k_twin(float *o) {
  o[threadIdx.x] *= 3.0f;
}
