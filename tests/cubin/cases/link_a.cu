// link_a to link_c are linked together. For sm_90, nvlink loses where each one's names start.
#include "inl.cuh"
__global__ void k_link_a(float *o) { o[0] = leaf(o[1], o[2]); }
