// Kernels whose operations and bytes can be counted on paper. expected.csv has the answers.

#include "gpu.h"

constexpr int THREADS = 256;
constexpr size_t LONG = 1 << 26, SHORT = 1 << 22;

// 2^26 times: one multiply-add, 16 bytes read and 8 written.
__global__ void triad(double* a, const double* b, const double* c) {
    const size_t i = thread_index();
    a[i] = b[i] + 3 * c[i];
}

// 2^22 times: `length` multiply-adds.
template <class T, int length> __global__ void fma_chain(T* values, T factor) {
    T value = values[thread_index()];
#pragma unroll
    for (int i = 0; i < length; i++) value = value * factor + factor;
    values[thread_index()] = value;
}

// 2^22 times: one word written to shared memory and 255 read, with 255 additions.
__global__ void shared_sum(float* values) {
    __shared__ float tile[THREADS];
    float sum = tile[threadIdx.x] = values[thread_index()];
    __syncthreads();
#pragma unroll
    for (int i = 1; i < THREADS; i++) sum += tile[(threadIdx.x + i) % THREADS];
    values[thread_index()] = sum;
}

// 2^22 times: a lane's share of 256 BF16 matrix products, at 128 operations each.
__global__ void bf16_products(float* values) {
#ifdef __HIP__
    using Input = short __attribute__((ext_vector_type(4)));
    const Input in = 0x3e3e;
    float c __attribute__((ext_vector_type(4))) = values[thread_index()];
    for (int i = 0; i < 256; i++) c = __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(in, in, c, 0, 0, 0);
#else
    const unsigned in = __float_as_uint(values[thread_index()]);
    float c[4] = {};
    for (int i = 0; i < 256; i++)
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                     "{%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};"
                     : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                     : "r"(in));
#endif
    values[thread_index()] = c[0];
}

int main() {
    double *a = filled<double>(LONG), *b = filled<double>(LONG), *c = filled<double>(LONG);
    float* singles = filled<float>(SHORT);
    for (int launch = 0; launch < 3; launch++) {
        triad<<<LONG / THREADS, THREADS>>>(a, b, c);
        fma_chain<float, 1024><<<SHORT / THREADS, THREADS>>>(singles, 0.5f);
        fma_chain<double, 256><<<SHORT / THREADS, THREADS>>>(a, 0.5);
        shared_sum<<<SHORT / THREADS, THREADS>>>(singles);
        bf16_products<<<SHORT / THREADS, THREADS>>>(singles);
    }
    finish_kernels();
}
