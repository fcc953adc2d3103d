// What every test shares, and the few names that differ between HIP and CUDA.
#pragma once

#include <cstdint>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
using DeviceProperties = hipDeviceProp_t;
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
using DeviceProperties = cudaDeviceProp;
#endif

constexpr int THREADS = 256;

// A kernel runs its timed loop `rounds` times, and leaves one sum per thread.
struct Job {
    const void* operands;
    double* sums;
    int rounds;
    // How many tiles a memory test cycles through.
    unsigned tiles;
};

#define KERNEL(name) extern "C" __global__ __launch_bounds__(THREADS) void name(Job job)

__device__ inline void leave_sum(const Job& job, double sum) {
    job.sums[blockIdx.x * THREADS + threadIdx.x] = sum;
}

// The calling thread's own operand number `which`. Every block has the same ones.
template <class T> __device__ T operand(const Job& job, int which) {
    return static_cast<const T*>(job.operands)[which * THREADS + threadIdx.x];
}

// 64 bits of numbers of one type: all ones, or `fixed` with random `free` bits, which gives either
// sign and a size from 0.5 to 1. Chips draw less power on uniform data, and then run faster.
struct Format {
    uint64_t ones, fixed, free;
};

constexpr Format packed(int bits, uint64_t one, uint64_t fixed, uint64_t free) {
    const uint64_t each = bits == 64 ? 1 : ~0ull / ((1ull << bits) - 1);
    return {one * each, fixed * each, free * each};
}

constexpr Format F64 = packed(64, 0x3ffull << 52, 0x3feull << 52, 0x800fffffffffffff);
constexpr Format F32 = packed(32, 0x3f800000, 0x3f000000, 0x807fffff);
constexpr Format F16 = packed(16, 0x3c00, 0x3800, 0x83ff);
constexpr Format BF16 = packed(16, 0x3f80, 0x3f00, 0x807f);
constexpr Format F8 = packed(8, 0x38, 0x30, 0x87);
constexpr Format F8_FNUZ = packed(8, 0x40, 0x38, 0x87);
constexpr Format F4 = packed(4, 0x2, 0x1, 0xa);
constexpr Format I32 = packed(32, 1, 1, 0xfffffffe);
constexpr Format I8 = packed(8, 1, 1, 0xfe);

// The check that precedes the timing runs this many rounds, on operands that are all 1.
constexpr int CHECK_ROUNDS = 3;

// The memory that a test's operands must stay in.
enum class Level { Core, L2, Hbm };

struct Test {
    const char* roof;
    void (*kernel)(Job);
    Format format;
    // Bytes or operations, per thread and round.
    int work;
    // What the check leaves in every thread, if the kernel really does that work.
    double check_sum;
    Level level = Level::Core;
};

// A multiply-add of ones is two operations, and adds 1 to the sum.
constexpr Test multiply_add_test(const char* roof, void (*kernel)(Job), Format format, int count) {
    return {roof, kernel, format, 2 * count, double(CHECK_ROUNDS) * count};
}
