only: [cdna]
block: {id: 14, alias: sl1d, name: Scalar data cache (sL1D)}

tables:
  - id: 1
    name: Speed of light
    metrics:
      - key: sl1d_bandwidth_utilization
        name: Bandwidth Utilization
        unit: "%"
        value: 100 * sl1d_bandwidth / sqc_peak
        about: Requests as a share of the one per clock that each scalar cache can serve.
      - {key: sl1d_sol_hit_rate, same_as: sl1d_hit_rate, name: Cache Hit Rate}
      - key: sl1d_l2_bandwidth_utilization
        name: sL1D-L2 BW Utilization
        unit: "%"
        value: 100 * sl1d_l2_bandwidth / (2 * sqc_peak)
        about: Requests to L2 as a share of two per clock for each scalar cache.

  - id: 2
    name: Accesses
    metrics:
      - key: sl1d_requests
        name: Req
        unit: requests
        value: SQC_DCACHE_REQ
        normalize: true
        about: Requests of every kind that reach the scalar cache.
      - key: sl1d_hits
        name: Hits
        unit: requests
        value: SQC_DCACHE_HITS
        normalize: true
        about: Requests whose line was present.
      - key: sl1d_misses
        name: Misses - Non Duplicated
        unit: requests
        value: SQC_DCACHE_MISSES
        normalize: true
        about: Requests that were the first to ask for an absent line.
      - key: sl1d_duplicate_misses
        name: Misses- Duplicated
        unit: requests
        value: SQC_DCACHE_MISSES_DUPLICATE
        normalize: true
        about: Requests that waited for a line that another had already asked for.
      - {key: sl1d_access_hit_rate, same_as: sl1d_hit_rate, name: Cache Hit Rate}
      - key: sl1d_reads
        name: Read Req (Total)
        unit: requests
        value: sl1d_reads_4b + sl1d_reads_8b + sl1d_reads_16b + sl1d_reads_32b + sl1d_reads_64b
        normalize: true
        about: Scalar loads of every size.
      - key: sl1d_atomics
        name: Atomic Req
        unit: requests
        value: SQC_DCACHE_ATOMIC
        normalize: true
        about: Scalar atomics, which compilers seldom emit.
      - key: sl1d_reads_4b
        name: Read Req (1 DWord)
        unit: requests
        value: SQC_DCACHE_REQ_READ_1
        normalize: true
        about: Scalar loads of 4 B.
      - key: sl1d_reads_8b
        name: Read Req (2 DWord)
        unit: requests
        value: SQC_DCACHE_REQ_READ_2
        normalize: true
        about: Scalar loads of 8 B.
      - key: sl1d_reads_16b
        name: Read Req (4 DWord)
        unit: requests
        value: SQC_DCACHE_REQ_READ_4
        normalize: true
        about: Scalar loads of 16 B.
      - key: sl1d_reads_32b
        name: Read Req (8 DWord)
        unit: requests
        value: SQC_DCACHE_REQ_READ_8
        normalize: true
        about: Scalar loads of 32 B.
      - key: sl1d_reads_64b
        name: Read Req (16 DWord)
        unit: requests
        value: SQC_DCACHE_REQ_READ_16
        normalize: true
        about: Scalar loads of 64 B.

  - id: 3
    name: Link to L2
    metrics:
      - key: sl1d_l2_bandwidth
        name: sL1D-L2 BW
        unit: GB/s
        value: link_sl1d_l2_bytes / duration
        about: Rate at which data passes between the scalar cache and L2.
      - key: sl1d_l2_reads
        name: Read Req
        unit: requests
        value: SQC_TC_DATA_READ_REQ
        normalize: true
        about: Lines that the scalar cache reads from L2.
      - key: sl1d_l2_writes
        name: Write Req
        unit: requests
        value: SQC_TC_DATA_WRITE_REQ
        normalize: true
        about: Writes that the scalar cache sends to L2.
      - key: sl1d_l2_atomics
        name: Atomic Req
        unit: requests
        value: SQC_TC_DATA_ATOMIC_REQ
        normalize: true
        about: Atomics that the scalar cache sends to L2.
      - key: sl1d_l2_stall_cycles
        name: Stall Cycles
        unit: cycles
        value: SQC_TC_STALL
        normalize: true
        about: Cycles in which a request was ready but the link to L2 could not take it.
