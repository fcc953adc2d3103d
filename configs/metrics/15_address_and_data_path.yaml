# Vector memory instructions pass through the address unit (TA) on their way to the vector L1, and
# their results come back through the data-return unit (TD).
only: [cdna]
block: {id: 15, alias: tatd, name: Address unit and data return (TA/TD)}

tables:
  - id: 1
    name: Address unit, busy and stalled
    metrics:
      - key: ta_utilization
        name: Address Processing Unit Busy
        unit: "%"
        value: 100 * TA_TA_BUSY_sum / cu_cycles
        about: Share of cycles in which the address unit had work.
      - key: ta_address_stall
        name: Address Stall
        unit: "%"
        value: 100 * TA_ADDR_STALLED_BY_TC_CYCLES_sum / cu_cycles
        about: Share of cycles in which the vector L1 would take no more addresses.
      - key: ta_data_stall
        name: Data Stall
        unit: "%"
        value: 100 * TA_DATA_STALLED_BY_TC_CYCLES_sum / cu_cycles
        about: Share of cycles in which the vector L1 would take no more data of stores and atomics.
      - key: ta_stall_on_data_return
        name: Data-Processor → Address Stall
        unit: "%"
        value: 100 * TA_ADDR_STALLED_BY_TD_CYCLES_sum / cu_cycles
        about: Share of cycles in which the data-return unit held the address unit up.
      - key: ta_address_fifo_full_cycles
        name: Sequencer → TA Address Stall
        unit: cycles
        value: SQ_VMEM_TA_ADDR_FIFO_FULL
        normalize: true
        except: [gfx908]
        about: Cycles in which a memory instruction waited for room in the address unit's queue of addresses.
      - key: ta_command_fifo_full_cycles
        name: Sequencer → TA Command Stall
        unit: cycles
        value: SQ_VMEM_TA_CMD_FIFO_FULL
        normalize: true
        except: [gfx908]
        about: Cycles in which a memory instruction waited for room in the address unit's queue of commands.
      - key: ta_data_fifo_full_cycles
        name: Sequencer → TA Data Stall
        unit: cycles
        value: SQ_VMEM_WR_TA_DATA_FIFO_FULL
        normalize: true
        except: [gfx908]
        about: Cycles in which a store waited for room in the address unit's queue of data.

  - id: 2
    name: Instruction counts
    metrics:
      - key: ta_instructions
        name: Total Instructions
        unit: instructions
        value: TA_TOTAL_WAVEFRONTS_sum
        normalize: true
        about: Memory instructions of every kind that reach the address unit.
      - {key: ta_global_instructions, same_as: global_instructions, name: Global/Generic Instructions}
      - {key: ta_global_reads, same_as: global_read_instructions, name: Global/Generic Read Instructions}
      - key: ta_global_reads_to_lds
        name: Global/Generic Read Instructions for LDS
        unit: instructions
        value: TA_FLAT_READ_LDS_WAVEFRONTS_sum
        normalize: true
        only: [gfx950]
        about: Loads through a plain pointer that deliver straight into the LDS.
      - {key: ta_global_writes, same_as: global_write_instructions, name: Global/Generic Write Instructions}
      - {key: ta_global_atomics, same_as: global_atomic_instructions, name: Global/Generic Atomic Instructions}
      - {key: ta_buffer_instructions, same_as: buffer_instructions, name: Spill/Stack Instructions}
      - {key: ta_buffer_reads, same_as: buffer_read_instructions, name: Spill/Stack Read Instructions}
      - key: ta_buffer_reads_to_lds
        name: Spill/Stack Read Instructions for LDS
        unit: instructions
        value: TA_BUFFER_READ_LDS_WAVEFRONTS_sum
        normalize: true
        only: [gfx950]
        about: Loads through a buffer descriptor that deliver straight into the LDS.
      - {key: ta_buffer_writes, same_as: buffer_write_instructions, name: Spill/Stack Write Instructions}
      - {key: ta_buffer_atomics, same_as: buffer_atomic_instructions, name: Spill/Stack Atomic Instructions}

  - id: 3
    name: Spill and stack
    metrics:
      - key: ta_buffer_cycles
        name: Spill/Stack Total Cycles
        unit: cycles
        value: TA_BUFFER_TOTAL_CYCLES_sum
        normalize: true
        about: Cycles that the address unit spent on buffer instructions.
      - key: ta_buffer_coalesced_read_cycles
        name: Spill/Stack Coalesced Read
        unit: cycles
        value: TA_BUFFER_COALESCED_READ_CYCLES_sum
        normalize: true
        about: Cycles that it spent on buffer loads whose lanes it could merge.
      - key: ta_buffer_coalesced_write_cycles
        name: Spill/Stack Coalesced Write
        unit: cycles
        value: TA_BUFFER_COALESCED_WRITE_CYCLES_sum
        normalize: true
        about: Cycles that it spent on buffer stores whose lanes it could merge.

  - id: 4
    name: Data return
    metrics:
      - key: td_utilization
        name: Data-Return Busy
        unit: "%"
        value: 100 * TD_TD_BUSY_sum / cu_cycles
        about: Share of cycles in which the data-return unit was handling or awaiting data.
      - key: td_stall_on_cache
        name: Cache RAM → Data-Return Stall
        unit: "%"
        value: 100 * TD_TC_STALL_sum / cu_cycles
        about: Share of cycles in which the data-return unit waited for the vector L1.
      - key: td_stall_on_launch
        name: Workgroup manager → Data-Return Stall
        unit: "%"
        value: {default: 100 * TD_SPI_STALL_sum / cu_cycles, gfx908: null}
        about: Share of cycles in which the data-return unit waited while a new wavefront's registers were filled in.
      - key: td_coalescable_instructions
        name: Coalescable Instructions
        unit: instructions
        value: TD_COALESCABLE_WAVEFRONT_sum
        normalize: true
        about: Memory instructions whose lanes the address unit found it could merge.
      - key: td_reads
        name: Read Instructions
        unit: instructions
        # The counter of loads also counts stores and atomics.
        value: diff(TD_LOAD_WAVEFRONT_sum, td_writes + td_atomics)
        normalize: true
        about: Loads that pass through the data-return unit.
      - key: td_writes
        name: Write Instructions
        unit: instructions
        value: TD_STORE_WAVEFRONT_sum
        normalize: true
        about: Stores that pass through the data-return unit.
      - key: td_atomics
        name: Atomic Instructions
        unit: instructions
        value: TD_ATOMIC_WAVEFRONT_sum
        normalize: true
        about: Atomics that pass through the data-return unit.
      - key: td_write_acknowledgements
        name: Write Ack Instructions
        unit: instructions
        value: TD_WRITE_ACKT_WAVEFRONT_sum
        normalize: true
        only: [gfx950]
        about: Stores whose completion the data-return unit reported to the sequencer.
