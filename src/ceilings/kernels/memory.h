// Bandwidth: blocks add up tiles of 32-bit words, with 16-byte loads.
#pragma once

#include "common.h"

constexpr int LOADS = 8;
constexpr int TILE_BYTES = LOADS * THREADS * sizeof(uint4);
// The smallest L1 has 16 KB.
constexpr int L1_LOADS = 2;

__device__ inline unsigned add_words(uint4 words) { return words.x + words.y + words.z + words.w; }

struct Load {
    __device__ uint4 operator()(const uint4* at) const { return *at; }
};

#ifdef __HIP__
// One tile alone displaces all of the L1.
using LoadPastL1 = Load;
#else
struct LoadPastL1 {
    __device__ uint4 operator()(const uint4* at) const { return __ldcg(at); }
};
#endif

// Reads `job.tiles` tiles in a circle, from number `tile` on. They lie `stride` tiles apart.
template <int loads, class Loader>
__device__ void read_tiles(const Job& job, const uint4* first, unsigned tile, size_t stride) {
    unsigned sum = 0;
#pragma unroll 1
    for (int round = 0; round < job.rounds; round++) {
        const uint4* at = first + tile * stride * (loads * THREADS) + threadIdx.x;
        uint4 words[loads];
#pragma unroll
        for (int i = 0; i < loads; i++) words[i] = Loader()(at + i * THREADS);
#pragma unroll
        for (int i = 0; i < loads; i++) sum += add_words(words[i]);
        tile = tile + 1 == job.tiles ? 0 : tile + 1;
    }
    leave_sum(job, sum);
}

// No two blocks share a tile, so that none finds another's in a cache.
KERNEL(hbm) {
    const uint4* own = static_cast<const uint4*>(job.operands) + blockIdx.x * LOADS * THREADS;
    read_tiles<LOADS, LoadPastL1>(job, own, 0, gridDim.x);
}

KERNEL(l2) {
    const uint4* all = static_cast<const uint4*>(job.operands);
    read_tiles<LOADS, LoadPastL1>(job, all, blockIdx.x % job.tiles, 1);
}

KERNEL(l1) { read_tiles<L1_LOADS, Load>(job, static_cast<const uint4*>(job.operands), 0, 1); }

KERNEL(lds) {
    constexpr int loads = LOADS / 2;
    __shared__ uint4 tile[loads * THREADS];
    for (int i = 0; i < loads; i++) tile[i * THREADS + threadIdx.x] = operand<uint4>(job, i);
    __syncthreads();
    read_tiles<loads, Load>(job, tile, 0, 1);
}

constexpr Test read_test(const char* roof, void (*kernel)(Job), int loads, Level level) {
    return {roof, kernel, I32, loads * int(sizeof(uint4)), CHECK_ROUNDS * loads * 4.0, level};
}

const Test MEMORY_TESTS[] = {
    read_test("hbm", hbm, LOADS, Level::Hbm),
    read_test("l2", l2, LOADS, Level::L2),
    read_test("l1", l1, L1_LOADS, Level::Core),
    read_test("lds", lds, LOADS / 2, Level::Core),
};
