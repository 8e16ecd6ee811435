// The same kernel as in twin-a.cu, on other lines. CUPTI's checksum cannot tell the cubins apart.
// It reads only a few dozen bytes of a cubin, and none of them is a line number or a file name.

extern "C" __global__ void k_twin(float *o) {
  o[threadIdx.x] *= 3.0f;
}
