only: [cdna]
block: {id: 7, alias: wavefront, name: Wavefront}

tables:
  - id: 1
    name: Launch statistics
    metrics:
      - key: launch_grid_size
        name: Grid Size
        unit: work-items
        value: grid_size
        about: Work-items (threads) of the whole launch.
      - key: launch_workgroup_size
        name: Workgroup Size
        unit: work-items
        value: workgroup_size
        about: Work-items in each workgroup (block).
      - {key: launch_wavefronts, same_as: dispatched_wavefronts, name: Total Wavefronts}
      - key: saved_wavefronts
        name: Saved Wavefronts
        unit: wavefronts
        value: SQ_WAVES_SAVED
        about: Wavefronts that a context switch moved off their CU.
      - key: restored_wavefronts
        name: Restored Wavefronts
        unit: wavefronts
        value: SQ_WAVES_RESTORED
        about: Wavefronts that were brought back after a context switch.
      - key: launch_vgprs
        name: VGPRs
        unit: registers
        value: vgprs
        about: Vector registers allotted to each work-item, which can be more than the compiler asked for.
      - key: launch_agprs
        name: AGPRs
        unit: registers
        value: agprs
        about: Accumulation registers allotted to each work-item, for matrix results or spills.
      - key: launch_sgprs
        name: SGPRs
        unit: registers
        value: sgprs
        about: Scalar registers allotted to each wavefront.
      - key: launch_lds_size
        name: LDS Allocation
        unit: bytes
        value: lds_size
        about: LDS (shared memory) allotted to each workgroup.
      - key: launch_scratch_size
        name: Scratch Allocation
        unit: bytes/work-item
        value: scratch_size
        about: Private memory for the stack and for spilled registers.

  # The sequencer counts wavefront time in units of four cycles.
  - id: 2
    name: Run-time statistics
    metrics:
      - key: kernel_time
        name: Kernel Time
        unit: ns
        value: duration
        about: Time from the start of a dispatch to its end.
      - key: kernel_time_cycles
        name: Kernel Time (Cycles)
        unit: cycles
        value: kernel_cycles
        about: Cycles in which the GPU was active for a dispatch, the profiler's own start and stop included.
      - key: instructions_per_wavefront
        name: Instructions per wavefront
        unit: instructions/wavefront
        value: SQ_INSTS / waves
        about: Instructions of every kind that an average wavefront executes.
      - key: wave_cycles
        name: Wave Cycles
        unit: cycles
        value: 4 * SQ_WAVE_CYCLES
        normalize: true
        about: Time that wavefronts were resident, added up over all of them.
      - key: dependency_wait_cycles
        name: Dependency Wait Cycles
        unit: cycles
        value: 4 * SQ_WAIT_ANY
        normalize: true
        about: The part of the wave cycles spent waiting for memory, a barrier or another result.
      - key: issue_wait_cycles
        name: Issue Wait Cycles
        unit: cycles
        value: 4 * SQ_WAIT_INST_ANY
        normalize: true
        about: The part of the wave cycles spent with an instruction ready but not issued.
      - key: active_wave_cycles
        name: Active Cycles
        unit: cycles
        value: 4 * SQ_ACTIVE_INST_ANY
        normalize: true
        about: The part of the wave cycles spent executing instructions.
      - {key: resident_wavefronts, same_as: wavefront_occupancy}
