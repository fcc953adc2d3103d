only: [cdna]
block: {id: 2, alias: sol, name: System speed of light}

quantities:
  valu_float_ops: valu_f16_ops + valu_f32_ops + valu_f64_ops
  # Each precision has its own peak, so the peak of a kernel is that of its mix of precisions.
  valu_float_ns: >-
    valu_f16_ops / $peak_valu_f16 + valu_f32_ops / $peak_valu_f32 + valu_f64_ops / $peak_valu_f64
  valu_mix_peak: if(valu_float_ops > 0, valu_float_ops / valu_float_ns, $peak_valu_f32)
  # MI100 recordings say 64, but one scalar load that all CUs make misses 48 times.
  sqc_count: {default: $sqc_per_gpu, gfx908: 48}
  # A scalar or instruction cache serves one 64 B request per clock.
  sqc_peak: 64 * sqc_count * $max_sclk / 1000

tables:
  - id: 1
    name: System speed of light
    metrics:
      - key: valu_flops
        name: VALU FLOPs
        unit: GFLOP/s
        value: valu_float_ops / duration
        peak: {default: "first(valu_mix_peak, $peak_valu_f32)", gfx908: $peak_valu_f32}
        about: Floating-point rate of the vector ALUs, against the peak for the same mix of precisions.
      - key: valu_iops
        name: VALU IOPs
        unit: GIOP/s
        value: (valu_i32_ops + valu_i64_ops) / duration
        peak: $peak_valu_i32
        about: Rate of 32-bit and 64-bit integer operations in the vector ALUs, address arithmetic included.
      - key: matrix_f8_flops
        name: MFMA FLOPs (F8)
        unit: GFLOP/s
        value: matrix_f8_ops / duration
        peak: $peak_matrix_f8
        except: [gfx908, gfx90a]
        about: Rate of 8-bit floating-point operations in the matrix cores.
      - key: matrix_bf16_flops
        name: MFMA FLOPs (BF16)
        unit: GFLOP/s
        value: matrix_bf16_ops / duration
        peak: $peak_matrix_bf16
        about: Rate of bfloat16 operations in the matrix cores.
      - key: matrix_f16_flops
        name: MFMA FLOPs (F16)
        unit: GFLOP/s
        value: matrix_f16_ops / duration
        peak: $peak_matrix_f16
        about: Rate of half-precision operations in the matrix cores.
      - key: matrix_f32_flops
        name: MFMA FLOPs (F32)
        unit: GFLOP/s
        value: matrix_f32_ops / duration
        peak: $peak_matrix_f32
        about: Rate of single-precision operations in the matrix cores.
      - key: matrix_f64_flops
        name: MFMA FLOPs (F64)
        unit: GFLOP/s
        value: matrix_f64_ops / duration
        peak: {default: $peak_matrix_f64, gfx908: null}
        about: Rate of double-precision operations in the matrix cores.
      - key: matrix_f6f4_flops
        name: MFMA FLOPs (F6F4)
        unit: GFLOP/s
        value: matrix_f6f4_ops / duration
        peak: $peak_matrix_f6f4
        only: [gfx950]
        about: Rate of 6-bit and 4-bit floating-point operations in the matrix cores.
      - key: matrix_i8_iops
        name: MFMA IOPs (Int8)
        unit: GIOP/s
        value: matrix_i8_ops / duration
        peak: $peak_matrix_i8
        about: Rate of 8-bit integer operations in the matrix cores.
      - key: active_cus
        name: Active CUs
        unit: CUs
        value: SQ_BUSY_CU_CYCLES / kernel_cycles
        peak: $cu_per_gpu
        about: Compute units that held a wavefront, on average over the kernel's cycles.
      - key: salu_utilization
        name: SALU Utilization
        unit: "%"
        value: 100 * SQ_ACTIVE_INST_SCA / cu_cycles
        peak: 100
        about: Share of cycles in which a CU was issuing scalar arithmetic or scalar memory instructions.
      - key: valu_utilization
        name: VALU Utilization
        unit: "%"
        value: 100 * SQ_ACTIVE_INST_VALU / cu_cycles
        peak: 100
        about: Share of cycles in which the vector ALUs were executing instructions.
      - key: matrix_utilization
        name: MFMA Utilization
        unit: "%"
        value: {default: 100 * SQ_VALU_MFMA_BUSY_CYCLES / (4 * cu_cycles), gfx908: null}
        peak: 100
        about: Share of cycles in which the four matrix cores of a CU were busy.
      - key: vmem_utilization
        name: VMEM Utilization
        unit: "%"
        value: {default: 100 * (SQ_ACTIVE_INST_FLAT + SQ_ACTIVE_INST_VMEM) / cu_cycles, gfx908: null}
        peak: 100
        about: Share of cycles in which a CU was issuing vector memory instructions.
      - key: branch_utilization
        name: Branch Utilization
        unit: "%"
        value: {default: 100 * SQ_ACTIVE_INST_MISC / cu_cycles, gfx908: null}
        peak: 100
        about: Share of cycles in which a CU was issuing branches or messages.
      - key: valu_active_threads
        name: VALU Active Threads
        unit: threads
        value: SQ_THREAD_CYCLES_VALU / SQ_ACTIVE_INST_VALU
        peak: $wave_size
        about: Lanes that take part in a vector instruction on average; divergence lowers it.
      - key: ipc
        name: IPC
        unit: instructions/cycle
        value: SQ_INSTS / SQ_BUSY_CU_CYCLES
        peak: 5
        about: Instructions that a CU executes per cycle while it holds wavefronts.
      - key: wavefront_occupancy
        name: Wavefront Occupancy
        unit: wavefronts
        value: SQ_LEVEL_WAVES_ACCUM / kernel_cycles
        peak: $max_waves_per_cu * $cu_per_gpu
        about: Wavefronts resident on the whole GPU, on average over the kernel's cycles.
      - key: lds_bandwidth
        name: Theoretical LDS Bandwidth
        unit: GB/s
        value: lds_bank_bytes / duration
        peak: $peak_lds
        about: What the LDS would have moved per second had every conflict-free cycle used all banks.
      - key: lds_conflicts_per_access
        name: LDS Bank Conflicts/Access
        unit: conflicts/access
        value: SQ_LDS_BANK_CONFLICT / lds_useful_cycles
        peak: $lds_banks_per_cu
        about: LDS cycles lost to bank conflicts for each cycle of useful access.
      - key: l1_hit_rate
        name: vL1D Cache Hit Rate
        unit: "%"
        value: 100 * l1_hits / l1_lookups
        peak: 100
        about: >-
          Share of vector L1 tag look-ups that sent no request to L2. A line is looked up several
          times per instruction, so even a kernel without reuse can show 50 % or more.
      - key: l1_bandwidth
        name: vL1D Cache BW
        unit: GB/s
        value: l1_lookup_bytes / duration
        peak: $peak_l1
        about: Look-up bandwidth of the vector L1, a whole line per look-up however little of it is used.
      - key: l2_hit_rate
        name: L2 Cache Hit Rate
        unit: "%"
        value: 100 * l2_hits / (l2_hits + l2_misses)
        peak: 100
        about: Share of L2 look-ups that found their line, or found it already on its way.
      - key: l2_bandwidth
        name: L2 Cache BW
        unit: GB/s
        value: $l2_line_bytes * l2_requests / duration
        peak: $peak_l2
        about: Look-up bandwidth of L2, a whole line per request however little of it is used.
      - key: fabric_read_bandwidth
        name: L2-Fabric Read BW
        unit: GB/s
        value: bytes_from_fabric / duration
        peak: $peak_hbm
        about: Rate at which L2 reads from the fabric, behind which lie HBM, other GPUs and the host.
      - key: fabric_write_bandwidth
        name: L2-Fabric Write BW
        unit: GB/s
        value: bytes_to_fabric / duration
        peak: $peak_hbm
        about: Rate at which L2 sends writes and atomics to the fabric.
      - key: fabric_read_latency
        name: L2-Fabric Read Latency
        unit: cycles
        value: TCC_EA0_RDREQ_LEVEL_sum / fabric_reads
        about: Mean time from a read leaving L2 until its data returns.
      - key: fabric_write_latency
        name: L2-Fabric Write Latency
        unit: cycles
        value: TCC_EA0_WRREQ_LEVEL_sum / fabric_writes
        about: Mean time from a write or atomic leaving L2 until it is acknowledged.
      - key: sl1d_hit_rate
        name: sL1D Cache Hit Rate
        unit: "%"
        value: 100 * sl1d_hits / (sl1d_hits + sl1d_misses + sl1d_duplicate_misses)
        peak: 100
        about: Share of scalar cache requests whose line was present; waiting for a pending line is a miss.
      - key: sl1d_bandwidth
        name: sL1D Cache BW
        unit: GB/s
        value: 64 * sl1d_requests / duration
        peak: sqc_peak
        about: Look-up bandwidth of the scalar cache, at 64 B per request.
      - key: l1i_hit_rate
        name: L1I Hit Rate
        unit: "%"
        value: 100 * l1i_hits / (l1i_hits + l1i_misses + l1i_duplicate_misses)
        peak: 100
        about: Share of instruction fetches whose line was present; waiting for a pending line is a miss.
      - key: l1i_bandwidth
        name: L1I BW
        unit: GB/s
        value: 64 * l1i_requests / duration
        peak: sqc_peak
        about: Look-up bandwidth of the instruction cache, at 64 B per request.
      - key: l1i_fetch_latency
        name: L1I Fetch Latency
        unit: cycles
        value: SQ_IFETCH_LEVEL_ACCUM / SQ_IFETCH
        about: Mean time that a CU waits for an instruction fetch.
      - key: hbm_bandwidth
        name: L2-Fabric Total BW
        unit: GB/s
        value: (bytes_from_fabric + bytes_to_fabric) / duration
        peak: $peak_hbm
        about: Reads and writes beyond L2 together, which is the figure to hold against the HBM peak.
