# What the warnings about doubtful numbers rest on.
only: [cdna]

quantities:
  # 1 when the cycles fill the dispatch's duration at the top clock.
  cycles_over_clock: 1000 * kernel_cycles / (duration * $max_sclk)

never_zero:
  - GRBM_GUI_ACTIVE
  - SQ_WAVES
  - SQ_WAVE_CYCLES
  - SQ_BUSY_CU_CYCLES
  - SQ_INSTS
  - SQ_INSTS_VALU
  - SQ_ACTIVE_INST_ANY
  - SQ_LEVEL_WAVES_ACCUM
