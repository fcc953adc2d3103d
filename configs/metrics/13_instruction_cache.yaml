only: [cdna]
block: {id: 13, alias: ins_cache, name: Instruction cache (L1I)}

tables:
  - id: 1
    name: Speed of light
    metrics:
      - key: l1i_bandwidth_utilization
        name: Bandwidth Utilization
        unit: "%"
        value: 100 * l1i_bandwidth / sqc_peak
        about: Requests as a share of the one per clock that each instruction cache can serve.
      - {key: l1i_sol_hit_rate, same_as: l1i_hit_rate, name: Cache Hit Rate}
      - key: l1i_l2_bandwidth_utilization
        name: L1I-L2 Bandwidth Utilization
        unit: "%"
        value: 100 * l1i_l2_bandwidth / (2 * sqc_peak)
        about: Reads from L2 as a share of two per clock for each instruction cache.

  - id: 2
    name: Accesses
    metrics:
      - key: l1i_requests
        name: Req
        unit: requests
        value: SQC_ICACHE_REQ
        normalize: true
        about: Fetches that reach the instruction cache.
      - key: l1i_hits
        name: Hits
        unit: requests
        value: SQC_ICACHE_HITS
        normalize: true
        about: Fetches whose line was present.
      - key: l1i_misses
        name: Misses - Non Duplicated
        unit: requests
        value: SQC_ICACHE_MISSES
        normalize: true
        about: Fetches that were the first to ask for an absent line.
      - key: l1i_duplicate_misses
        name: Misses - Duplicated
        unit: requests
        value: SQC_ICACHE_MISSES_DUPLICATE
        normalize: true
        about: Fetches that waited for a line that another had already asked for.
      - {key: l1i_access_hit_rate, same_as: l1i_hit_rate, name: Cache Hit Rate}
      - {key: l1i_access_latency, same_as: l1i_fetch_latency, name: Instruction Fetch Latency}

  - id: 3
    name: Link to L2
    metrics:
      - key: l1i_l2_bandwidth
        name: L1I-L2 Bandwidth
        unit: GB/s
        value: link_l1i_l2_bytes / duration
        about: Rate at which the instruction cache reads code from L2.
