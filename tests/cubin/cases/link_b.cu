// The linker drops `dropped`, and no line row uses the name of `folded`.
__device__ __forceinline__ float folded(float x) { return x * x + 3; }
__device__ float dropped(float x) { return folded(x) + 1; }
