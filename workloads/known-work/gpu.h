// Lets one source serve hipcc and nvcc.
#pragma once

#include <cstdio>
#include <cstdlib>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

inline void check(GPU(Error_t) error) {
    if (error == GPU(Success)) return;
    fprintf(stderr, "%s\n", GPU(GetErrorString)(error));
    exit(1);
}

inline void finish_kernels() {
    check(GPU(GetLastError)());
    check(GPU(DeviceSynchronize)());
}

// Memory in which every float and every double is a small positive number.
template <class T> T* filled(size_t count) {
    T* values;
    check(GPU(Malloc)(&values, count * sizeof(T)));
    check(GPU(Memset)(values, 0x3e, count * sizeof(T)));
    return values;
}

__device__ inline size_t thread_index() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }
