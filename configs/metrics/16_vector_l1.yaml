only: [cdna]
block: {id: 16, alias: vl1d, name: Vector L1 data cache (vL1D)}

quantities:
  l1_clocked_cycles: TCP_GATE_EN1_sum
  requests_to_l2: l1_l2_reads + l1_l2_writes + l1_l2_atomics
  # gfx942 has no latency counters in this cache.
  cycles_per_l1_access: {default: TCP_TCP_LATENCY_sum / TCP_TA_TCP_STATE_READ_sum, gfx942: null}
  cycles_per_l2_read:
    default: TCP_TCC_READ_REQ_LATENCY_sum / (l1_l2_reads + TCP_TCC_ATOMIC_WITH_RET_REQ_sum)
    gfx942: null
  cycles_per_l2_write:
    default: TCP_TCC_WRITE_REQ_LATENCY_sum / (l1_l2_writes + TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum)
    gfx942: null

tables:
  - id: 1
    name: Speed of light
    metrics:
      - {key: l1_sol_hit_rate, same_as: l1_hit_rate, name: Hit rate}
      - key: l1_bandwidth_utilization
        name: Bandwidth Utilization
        unit: "%"
        value: 100 * l1_bandwidth / $peak_l1
        about: Tag look-ups as a share of the one per clock that each cache can make.
      - key: l1_utilization
        name: Utilization
        unit: "%"
        value: 100 * TCP_GATE_EN2_sum / l1_clocked_cycles
        about: Share of the cache's clocked cycles in which it was working on a request.
      - key: l1_coalescing
        name: Coalescing
        unit: "%"
        value: 100 * $wave_size * ta_instructions / (4 * l1_requests)
        about: >-
          How far the address unit merged neighbouring lanes, from 25 % (not at all) to 100 % (in
          fours). Wide loads read 25 % even when they are contiguous.

  - id: 2
    name: Stalls
    metrics:
      - key: l1_stall_on_l2_data
        name: Stalled on L2 Data
        unit: "%"
        value: 100 * TCP_PENDING_STALL_CYCLES_sum / l1_clocked_cycles
        about: Share of the cache's clocked cycles spent waiting for a line that it has asked L2 for.
      - key: l1_stall_on_l2_request
        name: Stalled on L2 Req
        unit: "%"
        value: 100 * TCP_TCR_TCP_STALL_CYCLES_sum / l1_clocked_cycles
        about: Share of the cache's clocked cycles in which the path to L2 would take no more requests.
      - key: l1_address_stall
        name: Stalled on Address
        unit: "%"
        value: 100 * TCP_TCP_TA_ADDR_STALL_CYCLES_sum / l1_clocked_cycles
        only: [gfx950]
        about: Share of the cache's clocked cycles in which it turned addresses away.
      - key: l1_data_stall
        name: Stalled on Data
        unit: "%"
        value: 100 * TCP_TCP_TA_DATA_STALL_CYCLES_sum / l1_clocked_cycles
        only: [gfx950]
        about: Share of the cache's clocked cycles in which it turned store data away.
      - key: l1_latency_fifo_stall
        name: Stalled on Latency FIFO
        unit: "%"
        value: 100 * TCP_LFIFO_STALL_CYCLES_sum / l1_clocked_cycles
        only: [gfx950]
        about: Share of the cache's clocked cycles in which its queue of accesses awaiting data was full.
      - key: l1_request_fifo_stall
        name: Stalled on Request FIFO
        unit: "%"
        value: 100 * TCP_RFIFO_STALL_CYCLES_sum / l1_clocked_cycles
        only: [gfx950]
        about: Share of the cache's clocked cycles in which its queue of requests for L2 was full.
      - key: l1_read_return_stall
        name: Stalled on Read Return
        unit: "%"
        value: 100 * TCP_TCR_RDRET_STALL_sum / l1_clocked_cycles
        only: [gfx950]
        about: Share of the cache's clocked cycles in which a write gave way to data arriving from L2.
      - key: l1_read_tag_stall
        name: Tag RAM Stall (Read)
        unit: "%"
        value: 100 * TCP_READ_TAGCONFLICT_STALL_CYCLES_sum / l1_clocked_cycles
        about: Share of the cache's clocked cycles lost to reads that needed the same tag bank.
      - key: l1_write_tag_stall
        name: Tag RAM Stall (Write)
        unit: "%"
        value: 100 * TCP_WRITE_TAGCONFLICT_STALL_CYCLES_sum / l1_clocked_cycles
        about: Share of the cache's clocked cycles lost to writes that needed the same tag bank.
      - key: l1_atomic_tag_stall
        name: Tag RAM Stall (Atomic)
        unit: "%"
        value: 100 * TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES_sum / l1_clocked_cycles
        about: Share of the cache's clocked cycles lost to atomics that needed the same tag bank.

  - id: 3
    name: Accesses
    metrics:
      - key: l1_requests
        name: Total Req
        unit: requests
        value: TCP_TOTAL_ACCESSES_sum
        normalize: true
        about: Requests of every kind from the address unit, one per lane or per four merged lanes.
      - key: l1_reads
        name: Read Req
        unit: requests
        value: TCP_TOTAL_READ_sum
        normalize: true
        about: Reads that the address unit sends to the vector L1.
      - key: l1_writes
        name: Write Req
        unit: requests
        value: TCP_TOTAL_WRITE_sum
        normalize: true
        about: Writes that the address unit sends to the vector L1.
      - key: l1_atomics
        name: Atomic Req
        unit: requests
        value: TCP_TOTAL_ATOMIC_WITH_RET_sum + TCP_TOTAL_ATOMIC_WITHOUT_RET_sum
        normalize: true
        about: Atomics that the address unit sends to the vector L1.
      - {key: l1_access_bandwidth, same_as: l1_bandwidth, name: Cache BW}
      - {key: l1_access_hit_rate, same_as: l1_hit_rate, name: Cache Hit Rate}
      - key: l1_lookups
        name: Cache Accesses
        unit: look-ups
        value: TCP_TOTAL_CACHE_ACCESSES_sum
        normalize: true
        about: Tag look-ups, whether they hit or miss.
      - key: l1_hits
        name: Cache Hits
        unit: look-ups
        value: diff(l1_lookups, requests_to_l2)
        normalize: true
        about: Tag look-ups that sent no request to L2.
      - key: l1_invalidations
        name: Invalidations
        unit: requests
        value: TCP_TOTAL_WRITEBACK_INVALIDATES_sum
        normalize: true
        about: Times that the cache was told to drop its contents, as fences and kernel boundaries do.
      - key: l1_l2_bandwidth
        name: L1-L2 BW
        unit: GB/s
        value: (bytes_from_l2 + bytes_to_l2) / duration
        about: Rate at which data passes between the vector L1 and L2, in both directions.
      - key: l1_tag_bank0_requests
        name: Tag RAM 0 Req
        unit: requests
        value: TCP_TAGRAM0_REQ_sum
        normalize: true
        only: [gfx950]
        about: Requests that went to the first of the four tag banks.
      - key: l1_tag_bank1_requests
        name: Tag RAM 1 Req
        unit: requests
        value: TCP_TAGRAM1_REQ_sum
        normalize: true
        only: [gfx950]
        about: Requests that went to the second of the four tag banks.
      - key: l1_tag_bank2_requests
        name: Tag RAM 2 Req
        unit: requests
        value: TCP_TAGRAM2_REQ_sum
        normalize: true
        only: [gfx950]
        about: Requests that went to the third of the four tag banks.
      - key: l1_tag_bank3_requests
        name: Tag RAM 3 Req
        unit: requests
        value: TCP_TAGRAM3_REQ_sum
        normalize: true
        only: [gfx950]
        about: Requests that went to the last of the four tag banks.
      - key: l1_l2_reads
        name: L1-L2 Read
        unit: requests
        value: TCP_TCC_READ_REQ_sum
        normalize: true
        about: Lines that the vector L1 reads from L2.
      - key: l1_l2_writes
        name: L1-L2 Write
        unit: requests
        value: TCP_TCC_WRITE_REQ_sum
        normalize: true
        about: Writes of up to 64 B that the vector L1 passes on to L2.
      - key: l1_l2_atomics
        name: L1-L2 Atomic
        unit: requests
        value: atomics_to_l2
        normalize: true
        about: Atomics that the vector L1 passes on to L2.
      - {key: l1_latency, same_as: chart_l1_latency, name: L1 Access Latency, except: [gfx942]}
      - {key: l2_read_latency, same_as: chart_l2_read_latency, name: L1-L2 Read Latency, except: [gfx942]}
      - {key: l2_write_latency, same_as: chart_l2_write_latency, name: L1-L2 Write Latency, except: [gfx942]}

  - id: 4
    name: Requests to L2 by memory type
    metrics:
      - key: l1_l2_nc_reads
        name: NC - Read
        unit: requests
        value: TCP_TCC_NC_READ_REQ_sum
        normalize: true
        about: Reads of memory that is cached without coherence.
      - key: l1_l2_uc_reads
        name: UC - Read
        unit: requests
        value: TCP_TCC_UC_READ_REQ_sum
        normalize: true
        about: Reads of uncached memory.
      - key: l1_l2_cc_reads
        name: CC - Read
        unit: requests
        value: TCP_TCC_CC_READ_REQ_sum
        normalize: true
        about: Reads of memory that is cached coherently.
      - key: l1_l2_rw_reads
        name: RW - Read
        unit: requests
        value: TCP_TCC_RW_READ_REQ_sum
        normalize: true
        about: Reads of read-write memory, the usual type of device allocations.
      - key: l1_l2_rw_writes
        name: RW - Write
        unit: requests
        value: TCP_TCC_RW_WRITE_REQ_sum
        normalize: true
        about: Writes to read-write memory, the usual type of device allocations.
      - key: l1_l2_nc_writes
        name: NC - Write
        unit: requests
        value: TCP_TCC_NC_WRITE_REQ_sum
        normalize: true
        about: Writes to memory that is cached without coherence.
      - key: l1_l2_uc_writes
        name: UC - Write
        unit: requests
        value: TCP_TCC_UC_WRITE_REQ_sum
        normalize: true
        about: Writes to uncached memory.
      - key: l1_l2_cc_writes
        name: CC - Write
        unit: requests
        value: TCP_TCC_CC_WRITE_REQ_sum
        normalize: true
        about: Writes to memory that is cached coherently.
      - key: l1_l2_nc_atomics
        name: NC - Atomic
        unit: requests
        value: TCP_TCC_NC_ATOMIC_REQ_sum
        normalize: true
        about: Atomics on memory that is cached without coherence.
      - key: l1_l2_uc_atomics
        name: UC - Atomic
        unit: requests
        value: TCP_TCC_UC_ATOMIC_REQ_sum
        normalize: true
        about: Atomics on uncached memory.
      - key: l1_l2_cc_atomics
        name: CC - Atomic
        unit: requests
        value: TCP_TCC_CC_ATOMIC_REQ_sum
        normalize: true
        about: Atomics on memory that is cached coherently.
      - key: l1_l2_rw_atomics
        name: RW - Atomic
        unit: requests
        value: TCP_TCC_RW_ATOMIC_REQ_sum
        normalize: true
        about: Atomics on read-write memory, the usual type of device allocations.

  - id: 5
    name: Address translation (UTCL1)
    metrics:
      - key: tlb_requests
        name: Req
        unit: requests
        value: TCP_UTCL1_REQUEST_sum
        normalize: true
        about: Addresses that the vector L1 asked its translation cache for.
      - key: tlb_inflight_request_cycles
        name: Inflight Req
        unit: request-cycles
        value: TCP_CLIENT_UTCL1_INFLIGHT_sum
        normalize: true
        only: [gfx950]
        about: Translations in flight, added up over every cycle.
      - key: tlb_hit_rate
        name: Hit Ratio
        unit: "%"
        value: 100 * tlb_hits / tlb_requests
        about: Share of translations that the first translation cache held.
      - key: tlb_hits
        name: Hits
        unit: requests
        value: TCP_UTCL1_TRANSLATION_HIT_sum
        normalize: true
        about: Translations that the first translation cache held.
      - key: tlb_misses
        name: Translation Misses
        unit: requests
        value: TCP_UTCL1_TRANSLATION_MISS_sum
        normalize: true
        about: Translations that had to be fetched from the second translation cache.
      - key: tlb_misses_under_miss
        name: Misses under Translation Miss
        unit: requests
        value: TCP_UTCL1_TRANSLATION_MISS_UNDER_MISS_sum
        normalize: true
        only: [gfx950]
        about: Translations that missed while an earlier miss was still open.
      - key: tlb_permission_misses
        name: Permission Misses
        unit: requests
        value: TCP_UTCL1_PERMISSION_MISS_sum
        normalize: true
        about: Translations that were held but did not permit the access.

  - id: 6
    name: Address translation stalls
    only: [gfx950]
    metrics:
      - key: tlb_inflight_limit_stall_cycles
        name: Cache Full Stall
        unit: cycles
        value: TCP_UTCL1_STALL_INFLIGHT_MAX_sum
        normalize: true
        about: Cycles lost because as many translations were in flight as can be.
      - key: tlb_multiple_miss_stall_cycles
        name: Cache Miss Stall
        unit: cycles
        value: TCP_UTCL1_STALL_MULTI_MISS_sum
        normalize: true
        about: Cycles lost because several misses had to take turns.
      - key: tlb_serialization_stall_cycles
        name: Serialization Stall
        unit: cycles
        value: TCP_UTCL1_SERIALIZATION_STALL_sum
        normalize: true
        about: Cycles lost because translations had to be made one after another.
      - key: tlb_thrashing_stall_cycles
        name: Thrashing Stall
        unit: cycles
        value: TCP_UTCL1_THRASHING_STALL_sum
        normalize: true
        about: An estimate of the cycles lost to the translation cache's guard against thrashing.
      - key: tlb_latency_fifo_stall_cycles
        name: Latency FIFO Stall
        unit: cycles
        value: TCP_UTCL1_LFIFO_FULL_sum
        normalize: true
        about: Cycles in which the queue of requests awaiting the second translation cache was full.
      - key: tlb_not_resident_stall_cycles
        name: Resident Page Full Stall
        unit: cycles
        value: TCP_UTCL1_STALL_LFIFO_NO_RES_sum
        normalize: true
        about: Cycles lost because the translation at the head of that queue was not yet resident.
      - key: tlb_utcl2_credit_stall_cycles
        name: UTCL2 Stall
        unit: cycles
        value: TCP_UTCL1_STALL_UTCL2_REQ_OUT_OF_CREDITS_sum
        normalize: true
        about: Cycles in which the second translation cache would take no more requests.
