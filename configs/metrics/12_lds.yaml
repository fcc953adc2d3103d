only: [cdna]
block: {id: 12, alias: lds, name: Local data share (LDS)}

tables:
  - id: 1
    name: Speed of light
    metrics:
      - key: lds_utilization
        name: Utilization
        unit: "%"
        value: 100 * lds_active_cycles / cu_cycles
        about: Share of cycles in which the LDS was serving accesses or resolving their conflicts.
      - key: lds_access_rate
        name: Access Rate
        unit: "%"
        value: 200 * SQ_ACTIVE_INST_LDS / cu_cycles
        about: How much of its capacity for issuing LDS instructions a CU used.
      - key: lds_bandwidth_utilization
        name: Theoretical Bandwidth Utilization
        unit: "%"
        value: 100 * lds_bandwidth / $peak_lds
        about: The theoretical LDS bandwidth as a share of its peak.
      - key: lds_conflict_rate
        name: Bank Conflict Rate
        unit: "%"
        value: 100 * lds_conflicts_per_access / $lds_banks_per_cu
        about: Conflicts per access as a share of the worst case, in which all lanes queue at one bank.

  - id: 2
    name: Statistics
    metrics:
      - {key: lds_all_instructions, same_as: lds_instructions, name: LDS Instructions}
      - key: lds_load_instructions
        name: LDS LOAD
        unit: instructions
        value: SQ_INSTS_LDS_LOAD
        normalize: true
        only: [gfx950]
        about: Loads from the LDS.
      - key: lds_store_instructions
        name: LDS STORE
        unit: instructions
        value: SQ_INSTS_LDS_STORE
        normalize: true
        only: [gfx950]
        about: Stores to the LDS.
      - key: lds_atomic_instructions
        name: LDS ATOMIC
        unit: instructions
        value: SQ_INSTS_LDS_ATOMIC
        normalize: true
        only: [gfx950]
        about: Atomics on the LDS.
      - key: lds_load_bandwidth
        name: LDS LOAD Bandwidth
        unit: GB/s
        value: 64 * SQ_INSTS_LDS_LOAD_BANDWIDTH / duration
        only: [gfx950]
        about: Rate at which active lanes load from the LDS.
      - key: lds_store_bandwidth
        name: LDS STORE Bandwidth
        unit: GB/s
        value: 64 * SQ_INSTS_LDS_STORE_BANDWIDTH / duration
        only: [gfx950]
        about: Rate at which active lanes store to the LDS.
      - key: lds_atomic_bandwidth
        name: LDS ATOMIC Bandwidth
        unit: GB/s
        value: 64 * SQ_INSTS_LDS_ATOMIC_BANDWIDTH / duration
        only: [gfx950]
        about: Rate at which active lanes update the LDS with atomics.
      - {key: lds_theoretical_bandwidth, same_as: lds_bandwidth, name: Theoretical Bandwidth}
      - key: lds_latency
        name: LDS Latency
        unit: cycles
        value: SQ_INST_LEVEL_LDS_ACCUM / lds_instructions
        about: Mean time from the issue of an LDS instruction to its completion.
      - {key: lds_bank_conflicts_per_access, same_as: lds_conflicts_per_access, name: Bank Conflicts/Access}
      - key: lds_active_cycles
        name: Index Accesses
        unit: cycles
        value: SQ_LDS_IDX_ACTIVE
        normalize: true
        about: Cycles that the LDS spent on accesses, their conflicts included.
      - key: lds_atomic_return_cycles
        name: Atomic Return Cycles
        unit: cycles
        value: SQ_LDS_ATOMIC_RETURN
        normalize: true
        about: Cycles that the LDS spent on atomics that return a value.
      - key: lds_conflict_cycles
        name: Bank Conflict
        unit: cycles
        value: SQ_LDS_BANK_CONFLICT
        normalize: true
        about: Cycles lost because lanes wanted different words of one bank.
      - key: lds_address_conflict_cycles
        name: Addr Conflict
        unit: cycles
        value: SQ_LDS_ADDR_CONFLICT
        normalize: true
        about: Cycles lost because lanes had to take turns at one address.
      - key: lds_unaligned_stall_cycles
        name: Unaligned Stall
        unit: cycles
        value: SQ_LDS_UNALIGNED_STALL
        normalize: true
        about: Cycles lost to accesses that were not aligned.
      - key: lds_violations
        name: Mem Violations
        unit: accesses
        value: SQ_LDS_MEM_VIOLATIONS
        normalize: true
        about: Accesses outside the workgroup's part of the LDS.
      - key: lds_command_fifo_full_cycles
        name: LDS Command FIFO Full Rate
        unit: cycles
        value: SQ_LDS_CMD_FIFO_FULL
        normalize: true
        only: [gfx950]
        about: Cycles in which the LDS had no room for another command.
      - key: lds_data_fifo_full_cycles
        name: LDS Data FIFO Full Rate
        unit: cycles
        value: SQ_LDS_DATA_FIFO_FULL
        normalize: true
        only: [gfx950]
        about: Cycles in which the LDS had no room for more data.
