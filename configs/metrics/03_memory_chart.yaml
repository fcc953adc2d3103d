only: [cdna]
block: {id: 3, alias: memchart, name: Memory chart}

tables:
  - id: 1
    name: Memory chart
    metrics:
      - key: waves_per_active_cu
        name: Wavefront Occupancy
        unit: wavefronts/CU
        value: SQ_LEVEL_WAVES_ACCUM / SQ_BUSY_CU_CYCLES
        about: Wavefronts resident on a CU, on average over the cycles in which it holds any.
      - key: wave_life
        name: Wave Life
        unit: cycles
        value: wave_cycles / waves
        about: Mean time from the launch of a wavefront to its end.
      - {key: chart_salu_instructions, same_as: salu_instructions}
      - {key: chart_smem_instructions, same_as: smem_instructions}
      - key: chart_valu_instructions
        name: VALU
        unit: instructions
        value: SQ_INSTS_VALU
        normalize: true
        about: Vector ALU instructions, matrix instructions included.
      - key: chart_matrix_instructions
        name: MFMA
        unit: instructions
        value: {default: matrix_instructions, gfx908: null}
        normalize: true
        about: Instructions for the matrix cores.
      - key: chart_vmem_instructions
        name: VMEM
        unit: instructions
        value: SQ_INSTS_VMEM
        normalize: true
        about: Vector memory instructions, whatever address space they reach.
      - {key: chart_lds_instructions, same_as: lds_instructions}
      - key: gws_instructions
        name: GWS
        unit: instructions
        value: SQ_INSTS_GDS
        normalize: true
        about: Global wave sync and global data share instructions.
      - {key: chart_branch_instructions, same_as: branch_instructions, name: BR}
      - {key: chart_active_cus, same_as: active_cus}
      - key: cu_count
        name: Num CUs
        unit: CUs
        value: $cu_per_gpu
        about: Compute units of the device or partition.
      - {key: chart_vgprs, same_as: launch_vgprs, name: VGPR}
      - {key: chart_sgprs, same_as: launch_sgprs, name: SGPR}
      - {key: chart_lds_size, same_as: launch_lds_size}
      - {key: chart_scratch_size, same_as: launch_scratch_size}
      - {key: chart_wavefronts, same_as: dispatched_wavefronts, name: Wavefronts}
      - {key: chart_workgroups, same_as: dispatched_workgroups, name: Workgroups}
      - {key: chart_lds_requests, same_as: lds_instructions, name: LDS Req}
      - {key: chart_lds_utilization, same_as: lds_utilization, name: LDS Util}
      - {key: chart_lds_latency, same_as: lds_latency}
      - {key: chart_l1_reads, same_as: l1_reads, name: VL1 Rd}
      - {key: chart_l1_writes, same_as: l1_writes, name: VL1 Wr}
      - {key: chart_l1_atomics, same_as: l1_atomics, name: VL1 Atomic}
      - {key: chart_l1_hit_rate, same_as: l1_hit_rate, name: VL1 Hit}
      - key: chart_l1_latency
        name: VL1 Lat
        unit: cycles
        value: cycles_per_l1_access
        about: Mean time that a memory instruction spends in the vector L1 and beyond.
      - {key: chart_l1_coalescing, same_as: l1_coalescing, name: VL1 Coalesce}
      - {key: chart_l1_stall, same_as: l1_stall_on_l2_request, name: VL1 Stall}
      - {key: chart_l1_l2_reads, same_as: l1_l2_reads, name: VL1_L2 Rd}
      - {key: chart_l1_l2_writes, same_as: l1_l2_writes, name: VL1_L2 Wr}
      - {key: chart_l1_l2_atomics, same_as: l1_l2_atomics, name: VL1_L2 Atomic}
      - {key: chart_sl1d_requests, same_as: sl1d_requests, name: sL1D Rd}
      - {key: chart_sl1d_hit_rate, same_as: sl1d_hit_rate, name: sL1D Hit}
      - key: sl1d_latency
        name: sL1D Lat
        unit: cycles
        value: SQC_DCACHE_INFLIGHT_LEVEL_ACCUM / sl1d_requests
        about: Mean time that a request spends in the scalar cache.
      - {key: chart_sl1d_l2_reads, same_as: sl1d_l2_reads, name: sL1D_L2 Rd}
      - {key: chart_sl1d_l2_writes, same_as: sl1d_l2_writes, name: sL1D_L2 Wr}
      - {key: chart_sl1d_l2_atomics, same_as: sl1d_l2_atomics, name: sL1D_L2 Atomic}
      - {key: chart_l1i_requests, same_as: l1i_requests, name: IL1 Fetch}
      - {key: chart_l1i_hit_rate, same_as: l1i_hit_rate, name: IL1 Hit}
      - {key: chart_l1i_latency, same_as: l1i_fetch_latency, name: IL1 Lat}
      - key: l1i_l2_reads
        name: IL1_L2 Rd
        unit: requests
        value: SQC_TC_INST_REQ
        normalize: true
        about: Lines that the instruction cache reads from L2.
      - {key: chart_l2_reads, same_as: l2_reads, name: L2 Rd}
      - {key: chart_l2_writes, same_as: l2_writes, name: L2 Wr}
      - {key: chart_l2_atomics, same_as: l2_atomics, name: L2 Atomic}
      - {key: chart_l2_hit_rate, same_as: l2_hit_rate, name: L2 Hit}
      - key: chart_l2_read_latency
        name: L2 Rd Lat
        unit: cycles
        value: cycles_per_l2_read
        about: Mean time that the vector L1 waits for a read, or an atomic that returns a value.
      - key: chart_l2_write_latency
        name: L2 Wr Lat
        unit: cycles
        value: cycles_per_l2_write
        about: Mean time until L2 acknowledges a write, or an atomic that returns nothing.
      - key: fabric_reads
        name: Fabric_L2 Rd
        unit: requests
        value: TCC_EA0_RDREQ_sum
        normalize: true
        about: Reads of any size that L2 sends to the fabric.
      - key: fabric_writes
        name: Fabric_L2 Wr
        unit: requests
        value: TCC_EA0_WRREQ_sum
        normalize: true
        about: Writes and atomics of any size that L2 sends to the fabric.
      - {key: chart_fabric_atomics, same_as: fabric_atomics, name: Fabric_L2 Atomic}
      - {key: chart_fabric_read_latency, same_as: fabric_read_latency, name: Fabric Rd Lat}
      - {key: chart_fabric_write_latency, same_as: fabric_write_latency, name: Fabric Wr Lat}
      - {key: chart_fabric_atomic_latency, same_as: fabric_atomic_latency, name: Fabric Atomic Lat}
      - {key: chart_hbm_reads, same_as: hbm_reads, name: HBM Rd}
      - {key: chart_hbm_writes, same_as: hbm_writes, name: HBM Wr}

  - id: 2
    name: Traffic on each link
    metrics:
      - key: link_lds_bytes
        name: CU-LDS Traffic
        unit: bytes
        value: lds_bank_bytes
        normalize: true
        about: What the LDS would have moved had every conflict-free cycle used all banks.
      - {key: link_lds_bandwidth, same_as: lds_bandwidth, name: CU-LDS Bandwidth}
      - key: link_l1_bytes
        name: CU-vL1D Traffic
        unit: bytes
        value: l1_lookup_bytes
        normalize: true
        about: Bytes looked up in the vector L1, a whole line per look-up.
      - {key: link_l1_bandwidth, same_as: l1_bandwidth, name: CU-vL1D Bandwidth}
      - key: link_sl1d_bytes
        name: CU-sL1D Traffic
        unit: bytes
        value: 64 * sl1d_requests
        normalize: true
        about: Bytes looked up in the scalar cache, at 64 B per request.
      - {key: link_sl1d_bandwidth, same_as: sl1d_bandwidth, name: CU-sL1D Bandwidth}
      - key: link_l1i_bytes
        name: CU-L1I Traffic
        unit: bytes
        value: 64 * l1i_requests
        normalize: true
        about: Bytes looked up in the instruction cache, at 64 B per request.
      - {key: link_l1i_bandwidth, same_as: l1i_bandwidth, name: CU-L1I Bandwidth}
      - key: link_l2_read_bytes
        name: vL1D-L2 Read Traffic
        unit: bytes
        value: bytes_from_l2
        normalize: true
        about: Bytes that the vector L1 reads from L2.
      - key: link_l2_read_bandwidth
        name: vL1D-L2 Read Bandwidth
        unit: GB/s
        value: bytes_from_l2 / duration
        peak: $peak_l2
        about: Rate at which the vector L1 reads from L2.
      - key: link_l2_write_bytes
        name: vL1D-L2 Write Traffic
        unit: bytes
        value: bytes_to_l2
        normalize: true
        about: Bytes of the writes and atomics that the vector L1 sends to L2.
      - key: link_l2_write_bandwidth
        name: vL1D-L2 Write Bandwidth
        unit: GB/s
        value: bytes_to_l2 / duration
        peak: $peak_l2
        about: Rate at which the vector L1 sends writes and atomics to L2.
      - key: link_sl1d_l2_bytes
        name: sL1D-L2 Traffic
        unit: bytes
        value: 64 * (sl1d_l2_reads + sl1d_l2_writes + sl1d_l2_atomics)
        normalize: true
        about: Bytes that pass between the scalar cache and L2.
      - {key: link_sl1d_l2_bandwidth, same_as: sl1d_l2_bandwidth, name: sL1D-L2 Bandwidth}
      - key: link_l1i_l2_bytes
        name: L1I-L2 Traffic
        unit: bytes
        value: 64 * l1i_l2_reads
        normalize: true
        about: Bytes of code that the instruction cache reads from L2.
      - {key: link_l1i_l2_bandwidth, same_as: l1i_l2_bandwidth}
      - key: link_hbm_read_bytes
        name: L2-Fabric Read Traffic
        unit: bytes
        value: bytes_from_fabric
        normalize: true
        about: Bytes that L2 reads from the fabric.
      - {key: link_hbm_read_bandwidth, same_as: fabric_read_bandwidth, name: L2-Fabric Read Bandwidth}
      - key: link_hbm_write_bytes
        name: L2-Fabric Write Traffic
        unit: bytes
        value: bytes_to_fabric
        normalize: true
        about: Bytes of the writes and atomics that L2 sends to the fabric.
      - {key: link_hbm_write_bandwidth, same_as: fabric_write_bandwidth, name: L2-Fabric Write Bandwidth}
