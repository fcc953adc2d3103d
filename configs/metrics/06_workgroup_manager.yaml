# Each shader engine's workgroup manager (SPI) places workgroups on its CUs.
only: [cdna]
block: {id: 6, alias: spi, name: Workgroup manager}

quantities:
  spi_busy_cycles: GRBM_SPI_BUSY / $num_xcd
  spi_engine_cycles: spi_busy_cycles * $se_per_gpu
  scheduler_pipe_cycles: kernel_cycles * $pipes_per_gpu * $se_per_gpu
  # gfx950 counts each of the four scheduler pipes apart.
  scheduler_pipe_busy_cycles:
    default: SPI_CSN_BUSY
    gfx950: SPI_CS0_BUSY + SPI_CS1_BUSY + SPI_CS2_BUSY + SPI_CS3_BUSY

tables:
  - id: 1
    name: Utilization
    metrics:
      - key: scheduler_pipe_occupancy
        name: Schedule-Pipe Wave Occupancy
        unit: wavefronts
        value: >-
          (SPI_CSQ_P0_OCCUPANCY + SPI_CSQ_P1_OCCUPANCY + SPI_CSQ_P2_OCCUPANCY + SPI_CSQ_P3_OCCUPANCY)
          / kernel_cycles
        only: [gfx950]
        about: Wavefronts that the queues of the scheduler pipes hold, on average over the kernel's cycles.
      - key: gpu_utilization
        name: Accelerator Utilization
        unit: "%"
        value: 100 * GRBM_GUI_ACTIVE / GRBM_COUNT
        about: Share of the counted cycles in which the GPU had any work.
      - key: scheduler_pipe_utilization
        name: Scheduler-Pipe Utilization
        unit: "%"
        value: 100 * scheduler_pipe_busy_cycles / scheduler_pipe_cycles
        about: Share of cycles in which a scheduler pipe had work; one queue keeps only one pipe busy.
      - key: scheduler_pipe_wave_utilization
        name: Scheduler-Pipe Wave Utilization
        unit: "%"
        value: 100 * SPI_CSC_WAVE_CNT_BUSY / scheduler_pipe_cycles
        only: [gfx950]
        about: Share of cycles in which a scheduler pipe had wavefronts in flight.
      - key: workgroup_manager_utilization
        name: Workgroup Manager Utilization
        unit: "%"
        value: 100 * spi_busy_cycles / kernel_cycles
        about: Share of cycles in which any workgroup manager had work.
      - key: shader_engine_utilization
        name: Shader Engine Utilization
        unit: "%"
        value: 100 * SQ_BUSY_CYCLES / (kernel_cycles * $se_per_gpu)
        about: Share of cycles in which a shader engine held wavefronts.
      - key: simd_utilization
        name: SIMD Utilization
        unit: "%"
        value: 100 * active_cus / $cu_per_gpu
        about: Share of cycles in which a CU held wavefronts; a small grid or a long tail lowers it.
      - key: dispatched_workgroups
        name: Dispatched Workgroups
        unit: workgroups
        value:
          default: SPI_CSN_NUM_THREADGROUPS
          gfx950: >-
            SPI_CS0_NUM_THREADGROUPS + SPI_CS1_NUM_THREADGROUPS
            + SPI_CS2_NUM_THREADGROUPS + SPI_CS3_NUM_THREADGROUPS
        about: Workgroups that the workgroup managers placed on CUs.
      - key: dispatched_wavefronts
        name: Dispatched Wavefronts
        unit: wavefronts
        value:
          default: SPI_CSN_WAVE
          gfx950: SPI_CS0_WAVE + SPI_CS1_WAVE + SPI_CS2_WAVE + SPI_CS3_WAVE
        about: Wavefronts that the workgroup managers placed on CUs.
      - key: vgpr_setup_cycles
        name: VGPR Writes
        unit: cycles/wavefront
        value:
          default: 4 * SPI_VWC_CSC_WR / dispatched_wavefronts
          gfx950: (SPI_VWC0_VDATA_VALID_WR + SPI_VWC1_VDATA_VALID_WR) / dispatched_wavefronts
        about: Time taken to fill in the vector registers that a wavefront starts with.
      - key: sgpr_setup_cycles
        name: SGPR Writes
        unit: cycles/wavefront
        value: SPI_SWC_CSC_WR / dispatched_wavefronts
        about: Time taken to fill in the scalar registers that a wavefront starts with.

  - id: 2
    name: Resource allocation
    metrics:
      - key: unscheduled_by_workgroup_manager
        name: Not-scheduled Rate (Workgroup Manager)
        unit: "%"
        value: 100 * SPI_RA_REQ_NO_ALLOC_CSN / spi_engine_cycles
        about: Share of the workgroup manager's busy cycles in which a compute workgroup waited and none was placed.
      - key: unscheduled_by_scheduler_pipe
        name: Not-scheduled Rate (Scheduler-Pipe)
        unit: "%"
        value: 100 * SPI_RA_REQ_NO_ALLOC / spi_engine_cycles
        about: Share of the workgroup manager's busy cycles in which any pipe asked for room and none was given.
      - key: scheduler_pipe_fifo_full
        name: Scheduler-Pipe FIFO Full Rate
        unit: "%"
        value: >-
          100 * (SPI_CS0_CRAWLER_STALL + SPI_CS1_CRAWLER_STALL + SPI_CS2_CRAWLER_STALL
          + SPI_CS3_CRAWLER_STALL) / spi_engine_cycles
        only: [gfx950]
        about: Share of the workgroup manager's busy cycles in which the queue that keeps wavefronts in order was full.
      - key: scheduler_pipe_stall
        name: Scheduler-Pipe Stall Rate
        unit: "%"
        value: 100 * SPI_RA_RES_STALL_CSN / spi_engine_cycles
        about: Share of the workgroup manager's busy cycles in which a waiting workgroup fitted on no CU.
      - key: launch_stall_on_scratch
        name: Scratch Stall Rate
        unit: "%"
        value: 100 * SPI_RA_TMP_STALL_CSN / spi_engine_cycles
        about: Share of the workgroup manager's busy cycles in which a workgroup waited for scratch memory.
      - key: launch_stall_on_wave_slots
        name: Insufficient SIMD Waveslots
        unit: "%"
        value: 100 * SPI_RA_WAVE_SIMD_FULL_CSN / cu_cycles
        about: Share of SIMD cycles in which a waiting workgroup found no free wavefront slot.
      - key: launch_stall_on_vgprs
        name: Insufficient SIMD VGPRs
        unit: "%"
        value: 100 * SPI_RA_VGPR_SIMD_FULL_CSN / cu_cycles
        about: Share of SIMD cycles in which a waiting workgroup found too few free vector registers.
      - key: launch_stall_on_sgprs
        name: Insufficient SIMD SGPRs
        unit: "%"
        value: 100 * SPI_RA_SGPR_SIMD_FULL_CSN / cu_cycles
        about: Share of SIMD cycles in which a waiting workgroup found too few free scalar registers.
      # The manager looks for room every fourth cycle, hence 400 where the count is by CU.
      - key: launch_stall_on_lds
        name: Insufficient CU LDS
        unit: "%"
        value: 400 * SPI_RA_LDS_CU_FULL_CSN / cu_cycles
        about: Share of CU cycles in which a waiting workgroup found too little free LDS.
      - key: launch_stall_on_barriers
        name: Insufficient CU Barriers
        unit: "%"
        value: 400 * SPI_RA_BAR_CU_FULL_CSN / cu_cycles
        about: Share of CU cycles in which a waiting workgroup found no free barrier.
      - key: launch_stall_on_workgroup_limit
        name: Reached CU Workgroup Limit
        unit: "%"
        value: 400 * SPI_RA_TGLIM_CU_FULL_CSN / cu_cycles
        about: Share of CU cycles in which a workgroup waited because the CUs held as many as they may.
      - key: launch_stall_on_wavefront_limit
        name: Reached CU Wavefront Limit
        unit: "%"
        value: 400 * SPI_RA_WVLIM_STALL_CSN / cu_cycles
        about: Share of CU cycles in which a workgroup waited because a set limit on wavefronts was reached.
