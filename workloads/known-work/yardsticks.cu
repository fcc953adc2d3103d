// What the vendor's own libraries reach, to hold the measured roofs against: a device-to-device copy
// in GB/s, and an 8192^3 BF16 product of random numbers in GFLOP/s. CUDA only; link with -lcublas.

#include <cublas_v2.h>
#include <cuda_bf16.h>

#include <algorithm>

#include "gpu.h"

__global__ void randomise(__nv_bfloat16* values) {
    unsigned hash = thread_index() * 2654435761u;
    hash = (hash ^ hash >> 15) * 2246822519u;
    values[thread_index()] = int(hash) / 2147483648.0f;
}

template <class Work> double best_giga_per_second(double amount, Work work) {
    cudaEvent_t start, stop;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&stop));
    double best = 0;
    for (int run = 0; run < 13; run++) {
        check(cudaEventRecord(start));
        work();
        check(cudaEventRecord(stop));
        finish_kernels();
        float ms;
        check(cudaEventElapsedTime(&ms, start, stop));
        best = std::max(best, amount / ms / 1e6);
    }
    return best;
}

int main() {
    constexpr size_t n = 8192, count = size_t(1) << 31, bytes = count * sizeof(__nv_bfloat16);
    __nv_bfloat16 *from = filled<__nv_bfloat16>(count), *to = filled<__nv_bfloat16>(count);
    randomise<<<count / 256, 256>>>(from);
    const auto copy = [&] { check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice)); };
    printf("hbm %.0f\n", best_giga_per_second(2.0 * bytes, copy));

    cublasHandle_t blas;
    if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) return 1;
    const float one = 1, zero = 0;
    const auto multiply = [&] {
        const cublasStatus_t status = cublasGemmEx(
            blas, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, from, CUDA_R_16BF, n, from + n * n,
            CUDA_R_16BF, n, &zero, to, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
        if (status != CUBLAS_STATUS_SUCCESS) exit(1);
    };
    printf("matrix_bf16 %.0f\n", best_giga_per_second(2.0 * n * n * n, multiply));
}
