// Matrix rates on Hopper. Only wgmma, which needs the target sm_90a, reaches the peak.
#pragma once

#include "common.h"

// 128 threads multiply 64 x depth from registers by depth x 128 from shared memory. The depth is
// 32 bytes for every type.
constexpr int ELEMENTS = 64;
constexpr int B_BYTES = 128 * 32;
constexpr int WGMMAS = 16;

// Blocks of 8 rows by 16 bytes: 128 bytes to the next in depth, 256 to the next 8 rows.
__device__ inline uint64_t describe(const void* shared) {
    const uint64_t address = __cvta_generic_to_shared(shared) & 0x3ffff;
    return address >> 4 | uint64_t(128 >> 4) << 16 | uint64_t(256 >> 4) << 32;
}

// Keeps the compiler from touching the accumulators while the tensor cores own them.
__device__ inline void pin(unsigned (&c)[ELEMENTS]) {
#pragma unroll
    for (int i = 0; i < ELEMENTS; i++) asm volatile("" : "+r"(c[i])::"memory");
}

template <bool integer, class Wgmma> __device__ void accumulate_products(const Job& job, Wgmma wgmma) {
    static_assert(B_BYTES == THREADS * sizeof(uint4), "each thread fills its part of b");
    __shared__ alignas(128) uint4 b[THREADS];
    const uint4 a = operand<uint4>(job, 0);
    b[threadIdx.x] = operand<uint4>(job, 1);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    unsigned c[ELEMENTS] = {};
    pin(c);
#pragma unroll 1
    for (int round = 0; round < job.rounds; round++) {
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int i = 0; i < WGMMAS; i++) wgmma(a, describe(b), c);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
        pin(c);
    }
    double sum = 0;
#pragma unroll
    for (int i = 0; i < ELEMENTS; i++) sum += integer ? double(int(c[i])) : __uint_as_float(c[i]);
    leave_sum(job, sum);
}

#define C4(i) "+r"(c[i]), "+r"(c[i + 1]), "+r"(c[i + 2]), "+r"(c[i + 3])
#define C16(i) C4(i), C4(i + 4), C4(i + 8), C4(i + 12)
#define C_REGISTERS                                                                      \
    "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"    \
    "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,"   \
    "%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63}"

// Defines the kernel `roof` and its test. `options` say: accumulate, don't negate or transpose.
#define WGMMA(roof, format, integer, depth, types, options)                                      \
    KERNEL(roof) {                                                                               \
        accumulate_products<integer>(job, [](uint4 a, uint64_t b, unsigned(&c)[ELEMENTS]) {      \
            asm volatile("wgmma.mma_async.sync.aligned.m64n128k" #depth "." types " " C_REGISTERS \
                         ", {%64,%65,%66,%67}, %68, " options ";"                                \
                         : C16(0), C16(16), C16(32), C16(48)                                     \
                         : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b));                      \
        });                                                                                      \
    }                                                                                            \
    const Test roof##_test = multiply_add_test(#roof, roof, format, WGMMAS * ELEMENTS * depth)

WGMMA(matrix_bf16, BF16, false, 16, "f32.bf16.bf16", "1, 1, 1, 0");
WGMMA(matrix_f16, F16, false, 16, "f32.f16.f16", "1, 1, 1, 0");
WGMMA(matrix_tf32, F32, false, 8, "f32.tf32.tf32", "1, 1, 1");
WGMMA(matrix_f8, F8, false, 32, "f32.e4m3.e4m3", "1, 1, 1");
WGMMA(matrix_i8, I8, true, 32, "s32.s8.s8", "1");

// FP64 has no wgmma: a warp multiplies 16 x 8 by 8 x 8, for four results a thread.
constexpr int DMMAS = 16;

KERNEL(matrix_f64) {
    constexpr int accumulators = 4;
    double in[6], c[accumulators][4] = {};
    for (int i = 0; i < 6; i++) in[i] = operand<double>(job, i);
    // Accumulators that started alike would be merged by the compiler.
    for (int i = 0; i < accumulators; i++) c[i][0] = i;
#pragma unroll 1
    for (int round = 0; round < job.rounds; round++) {
#pragma unroll
        for (int i = 0; i < DMMAS; i++) {
            double(&d)[4] = c[i % accumulators];
            asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                         "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                         : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
                         : "d"(in[0]), "d"(in[1]), "d"(in[2]), "d"(in[3]), "d"(in[4]), "d"(in[5]));
        }
    }
    double sum = 0;
    for (int i = 0; i < accumulators; i++) sum += c[i][0] + c[i][1] + c[i][2] + c[i][3] - i;
    leave_sum(job, sum);
}

const Test MATRIX_TESTS[] = {
    matrix_bf16_test, matrix_f16_test, matrix_tf32_test, matrix_f8_test, matrix_i8_test,
    multiply_add_test("matrix_f64", matrix_f64, F64, DMMAS * 4 * 8),
};
