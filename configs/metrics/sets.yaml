# What `profile --set` collects: a few related metrics that fit one pass.
only: [cdna]

sets:
  compute_thruput_util:
    name: Utilization of the compute pipelines
    metrics: [pipe_salu_utilization, pipe_valu_utilization, pipe_vmem_utilization, pipe_branch_utilization]
  compute_thruput_flops:
    name: Throughput of the matrix cores
    metrics:
      - matrix_f8_flops
      - matrix_bf16_flops
      - matrix_f16_flops
      - matrix_f32_flops
      - matrix_f64_flops
      - matrix_f6f4_flops
      - matrix_i8_iops
  mem_thruput:
    name: Throughput of the LDS and the caches
    metrics: [lds_bandwidth, lds_conflicts_per_access, l1_utilization, l2_utilization]
  launch_stats:
    name: Launch statistics
    metrics:
      - launch_grid_size
      - launch_workgroup_size
      - launch_wavefronts
      - launch_vgprs
      - launch_agprs
      - launch_sgprs
      - launch_lds_size
      - launch_scratch_size
