//! Kernels whose work follows from their definitions. Their durations are invented.

#[derive(Debug, Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    pub work_items: u64,
    pub workgroup: u64,
    pub lds: u64,
    pub vgprs: u64,
    pub duration_ns: u64,
    /// Instructions of each work-item.
    pub each: Instructions,
    /// Bytes that a load or a store moves for each work-item.
    pub access_bytes: u64,
    /// The part of the loaded bytes that misses the vector L1, and the part of that which misses L2.
    pub l1_miss: f64,
    pub l2_miss: f64,
    /// Cycles that each LDS instruction loses to bank conflicts.
    pub lds_conflicts: u64,
}

#[derive(Debug, Clone, Copy)]
pub struct Instructions {
    pub loads: u64,
    pub stores: u64,
    pub lds: u64,
    pub int32: u64,
    pub mul_f32: u64,
    pub fma_f32: u64,
    pub fma_f64: u64,
    /// Of 16 × 16 × 16, which is 8,192 operations for the wavefront.
    pub matrix_bf16: u64,
}

const LOAD_AND_STORE: Instructions = Instructions {
    loads: 1,
    stores: 1,
    lds: 0,
    int32: 3,
    mul_f32: 0,
    fma_f32: 0,
    fma_f64: 0,
    matrix_bf16: 0,
};

/// Copies 2²⁶ doubles.
const COPY: Kernel = Kernel {
    name: "copy(double*, double const*)",
    work_items: 1 << 26,
    workgroup: 256,
    lds: 0,
    vgprs: 8,
    duration_ns: 258_000,
    each: LOAD_AND_STORE,
    access_bytes: 8,
    l1_miss: 1.0,
    l2_miss: 1.0,
    lds_conflicts: 0,
};

pub const KERNELS: [Kernel; 6] = [
    COPY,
    // a = b + s·c on 2²⁵ doubles.
    Kernel {
        name: "triad(double*, double const*, double const*, double)",
        work_items: 1 << 25,
        duration_ns: 199_000,
        each: Instructions {
            loads: 2,
            fma_f64: 1,
            ..LOAD_AND_STORE
        },
        ..COPY
    },
    // Seven points on 512 × 512 × 256 floats.
    Kernel {
        name: "stencil7(float*, float const*, int, int, int)",
        vgprs: 24,
        duration_ns: 214_000,
        each: Instructions {
            loads: 7,
            int32: 8,
            mul_f32: 1,
            fma_f32: 6,
            ..LOAD_AND_STORE
        },
        access_bytes: 4,
        l1_miss: 3.0 / 7.0,
        l2_miss: 1.0 / 3.0,
        ..COPY
    },
    // 1,024 multiply-adds on each of 2²⁴ floats.
    Kernel {
        name: "void fma_chain<float, 1024>(float*)",
        work_items: 1 << 24,
        vgprs: 16,
        duration_ns: 262_000,
        each: Instructions {
            fma_f32: 1024,
            ..LOAD_AND_STORE
        },
        access_bytes: 4,
        ..COPY
    },
    // A 4096³ product in tiles of 128 × 128.
    Kernel {
        name: "void gemm_bf16<128, 128>(bf16*, bf16 const*, bf16 const*, int)",
        work_items: 1 << 18,
        workgroup: 256,
        lds: 16_384,
        vgprs: 128,
        duration_ns: 207_000,
        each: Instructions {
            loads: 512,
            stores: 8,
            lds: 2048,
            int32: 160,
            matrix_bf16: 4096,
            ..LOAD_AND_STORE
        },
        access_bytes: 16,
        l1_miss: 1.0,
        l2_miss: 0.09375,
        lds_conflicts: 0,
    },
    // 8192² floats through an unpadded tile, whose columns each lie in one bank.
    Kernel {
        name: "transpose(float*, float const*, int)",
        workgroup: 1024,
        lds: 4096,
        vgprs: 12,
        duration_ns: 281_000,
        each: Instructions {
            lds: 2,
            int32: 10,
            ..LOAD_AND_STORE
        },
        access_bytes: 4,
        lds_conflicts: 31,
        ..COPY
    },
];
