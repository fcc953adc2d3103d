# The work of one dispatch on an AMD chip: operations by type and bytes by memory level.
only: [cdna]

quantities:
  # Every XCD counts the cycles of the dispatch, and the profiler adds them up.
  kernel_cycles: GRBM_GUI_ACTIVE / $num_xcd
  cu_cycles: kernel_cycles * $cu_per_gpu
  waves: SQ_WAVES

  # An instruction counts for every lane of its wavefront, masked or not.
  valu_f16_ops:
    default: >-
      $wave_size * (SQ_INSTS_VALU_ADD_F16 + SQ_INSTS_VALU_MUL_F16
      + 2 * SQ_INSTS_VALU_FMA_F16 + SQ_INSTS_VALU_TRANS_F16)
    gfx908: null
  valu_f32_ops:
    default: >-
      $wave_size * (SQ_INSTS_VALU_ADD_F32 + SQ_INSTS_VALU_MUL_F32
      + 2 * SQ_INSTS_VALU_FMA_F32 + SQ_INSTS_VALU_TRANS_F32)
    gfx908: null
  valu_f64_ops:
    default: >-
      $wave_size * (SQ_INSTS_VALU_ADD_F64 + SQ_INSTS_VALU_MUL_F64
      + 2 * SQ_INSTS_VALU_FMA_F64 + SQ_INSTS_VALU_TRANS_F64)
    gfx908: null
  valu_i32_ops: {default: $wave_size * SQ_INSTS_VALU_INT32, gfx908: null}
  valu_i64_ops: {default: $wave_size * SQ_INSTS_VALU_INT64, gfx908: null}

  # The matrix cores count operations in units of 512.
  matrix_f6f4_ops: {gfx950: 512 * SQ_INSTS_VALU_MFMA_MOPS_F6F4}
  matrix_f8_ops: {default: 512 * SQ_INSTS_VALU_MFMA_MOPS_F8, gfx908: null, gfx90a: null}
  matrix_f16_ops: {default: 512 * SQ_INSTS_VALU_MFMA_MOPS_F16, gfx908: null}
  matrix_bf16_ops: {default: 512 * SQ_INSTS_VALU_MFMA_MOPS_BF16, gfx908: null}
  matrix_f32_ops: {default: 512 * SQ_INSTS_VALU_MFMA_MOPS_F32, gfx908: null}
  matrix_f64_ops: {default: 512 * SQ_INSTS_VALU_MFMA_MOPS_F64, gfx908: null}
  matrix_i8_ops: {default: 512 * SQ_INSTS_VALU_MFMA_MOPS_I8, gfx908: null}

  # A fabric read is 64 B unless it is also counted as 32 B or 128 B; a write is 32 B unless it is
  # also counted as 64 B.
  wide_fabric_reads: {default: 0, gfx942: TCC_BUBBLE_sum, gfx950: TCC_EA0_RDREQ_128B_sum}
  bytes_from_fabric: 64 * (TCC_EA0_RDREQ_sum + wide_fabric_reads) - 32 * TCC_EA0_RDREQ_32B_sum
  bytes_to_fabric: 32 * (TCC_EA0_WRREQ_sum + TCC_EA0_WRREQ_64B_sum)

  # The vector L1 reads whole lines from L2, and sends writes and atomics in 64 B pieces.
  atomics_to_l2: TCP_TCC_ATOMIC_WITH_RET_REQ_sum + TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum
  bytes_from_l2: $l1_line_bytes * TCP_TCC_READ_REQ_sum
  bytes_to_l2: 64 * (TCP_TCC_WRITE_REQ_sum + atomics_to_l2)

  # A line per tag look-up, which is several times the bytes that the lanes receive.
  l1_lookup_bytes: $l1_line_bytes * TCP_TOTAL_CACHE_ACCESSES_sum

  # Each LDS cycle that no bank conflict wastes can move 4 B through every bank.
  lds_useful_cycles: diff(SQ_LDS_IDX_ACTIVE, SQ_LDS_BANK_CONFLICT)
  lds_bank_bytes: 4 * $lds_banks_per_cu * lds_useful_cycles

normalizers:
  per_wave: waves
  per_cycle: kernel_cycles
  per_second: duration / 1e9
  per_kernel: 1

roofline:
  ops:
    valu_f16: valu_f16_ops
    valu_f32: valu_f32_ops
    valu_f64: valu_f64_ops
    valu_i32: valu_i32_ops
    valu_i64: valu_i64_ops
    matrix_f6f4: {gfx950: matrix_f6f4_ops}
    matrix_f8: {default: matrix_f8_ops, gfx908: null, gfx90a: null}
    matrix_f16: matrix_f16_ops
    matrix_bf16: matrix_bf16_ops
    matrix_f32: matrix_f32_ops
    matrix_f64: matrix_f64_ops
    matrix_i8: matrix_i8_ops
  bytes:
    hbm: bytes_from_fabric + bytes_to_fabric
    l2: bytes_from_l2 + bytes_to_l2
    l1: l1_lookup_bytes
    lds: lds_bank_bytes
