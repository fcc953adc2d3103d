# Addresses are spread over the L2 channels, and each XCD has its own set of them.
only: [cdna]
block: {id: 18, alias: l2_per_channel, name: L2 cache per channel}

quantities:
  busiest_channel_requests: channel_max(TCC_REQ[ch])
  mean_channel_requests: channel_mean(TCC_REQ[ch])

tables:
  - id: 1
    name: All channels
    metrics:
      - {key: all_channels_hit_rate, same_as: l2_hit_rate}
      - key: l2_channel_imbalance
        name: Request Imbalance
        unit: x
        value: busiest_channel_requests / mean_channel_requests
        about: Requests of the busiest channel over those of the average one; 1 is an even spread.
      - key: l2_busiest_channel_requests
        name: Requests, Busiest Channel
        unit: requests
        value: busiest_channel_requests
        normalize: true
        about: Requests that reach the channel that gets the most.
      - key: l2_mean_channel_requests
        name: Requests, Average Channel
        unit: requests
        value: mean_channel_requests
        normalize: true
        about: Requests that each channel would get if they were spread evenly.
      - key: l2_quietest_channel_requests
        name: Requests, Quietest Channel
        unit: requests
        value: channel_min(TCC_REQ[ch])
        normalize: true
        about: Requests that reach the channel that gets the fewest.
      - key: fabric_channel_imbalance
        name: Fabric Request Imbalance
        unit: x
        value: >-
          channel_max(TCC_EA0_RDREQ[ch] + TCC_EA0_WRREQ[ch])
          / channel_mean(TCC_EA0_RDREQ[ch] + TCC_EA0_WRREQ[ch])
        about: Fabric requests of the channel that sends the most over those of the average one.

  - id: 2
    name: Hit rate
    per_channel: true
    metrics:
      - key: l2_channel_hit_rate
        name: Hit Rate
        unit: "%"
        value: 100 * TCC_HIT[ch] / (TCC_HIT[ch] + TCC_MISS[ch])
        about: Share of the channel's look-ups that found their line.

  - id: 3
    name: Requests
    per_channel: true
    metrics:
      - key: l2_channel_requests
        name: Requests
        unit: requests
        value: TCC_REQ[ch]
        normalize: true
        about: Requests of every kind that reach the channel.

  - id: 4
    name: Requests by kind
    per_channel: true
    metrics:
      - key: l2_channel_reads
        name: Read
        unit: requests
        value: TCC_READ[ch]
        normalize: true
        about: Reads that reach the channel.
      - key: l2_channel_writes
        name: Write
        unit: requests
        value: TCC_WRITE[ch]
        normalize: true
        about: Writes that reach the channel.
      - key: l2_channel_atomics
        name: Atomic
        unit: requests
        value: TCC_ATOMIC[ch]
        normalize: true
        about: Atomics that reach the channel.

  - id: 5
    name: L2-Fabric requests
    per_channel: true
    metrics:
      - key: fabric_channel_reads
        name: Read
        unit: requests
        value: TCC_EA0_RDREQ[ch]
        normalize: true
        about: Reads that the channel sends to the fabric.
      - key: fabric_channel_writes
        name: Write and Atomic
        unit: requests
        value: TCC_EA0_WRREQ[ch]
        normalize: true
        about: Writes and atomics that the channel sends to the fabric.
      - key: fabric_channel_atomics
        name: Atomic
        unit: requests
        value: TCC_EA0_ATOMIC[ch]
        normalize: true
        about: Atomics that the channel leaves to the fabric.

  - id: 6
    name: L2-Fabric read latency
    per_channel: true
    metrics:
      - key: fabric_channel_read_latency
        name: Read Latency
        unit: cycles
        value: TCC_EA0_RDREQ_LEVEL[ch] / TCC_EA0_RDREQ[ch]
        about: Mean time that the channel waits for a read from the fabric.

  - id: 7
    name: L2-Fabric write and atomic latency
    per_channel: true
    metrics:
      - key: fabric_channel_write_latency
        name: Write and Atomic Latency
        unit: cycles
        value: TCC_EA0_WRREQ_LEVEL[ch] / TCC_EA0_WRREQ[ch]
        about: Mean time until the fabric acknowledges a write or atomic of the channel.

  - id: 8
    name: L2-Fabric atomic latency
    per_channel: true
    metrics:
      - key: fabric_channel_atomic_latency
        name: Atomic Latency
        unit: cycles
        value: TCC_EA0_ATOMIC_LEVEL[ch] / TCC_EA0_ATOMIC[ch]
        about: Mean time until the fabric completes an atomic of the channel.

  - id: 9
    name: L2-Fabric read stalls
    per_channel: true
    only: [gfx950]
    metrics:
      - key: fabric_channel_read_pcie_stall
        name: PCIe Stall
        unit: cycles
        value: TCC_EA0_RDREQ_IO_CREDIT_STALL[ch]
        normalize: true
        about: Cycles in which the channel had no credit for a read over PCIe.
      - key: fabric_channel_read_peer_stall
        name: Infinity Fabric Stall
        unit: cycles
        value: TCC_EA0_RDREQ_GMI_CREDIT_STALL[ch]
        normalize: true
        about: Cycles in which the channel had no credit for a read from another GPU or CPU.
      - key: fabric_channel_read_hbm_stall
        name: HBM Stall
        unit: cycles
        value: TCC_EA0_RDREQ_DRAM_CREDIT_STALL[ch]
        normalize: true
        about: Cycles in which the channel had no credit for a read from HBM.

  - id: 10
    name: L2-Fabric write and atomic stalls
    per_channel: true
    metrics:
      - key: fabric_channel_write_pcie_stall
        name: PCIe Stall
        unit: cycles
        value: TCC_EA0_WRREQ_IO_CREDIT_STALL[ch]
        normalize: true
        only: [gfx950]
        about: Cycles in which the channel had no credit for a write over PCIe.
      - key: fabric_channel_write_peer_stall
        name: Infinity Fabric Stall
        unit: cycles
        value: TCC_EA0_WRREQ_GMI_CREDIT_STALL[ch]
        normalize: true
        only: [gfx950]
        about: Cycles in which the channel had no credit for a write to another GPU or CPU.
      - key: fabric_channel_write_hbm_stall
        name: HBM Stall
        unit: cycles
        value: TCC_EA0_WRREQ_DRAM_CREDIT_STALL[ch]
        normalize: true
        only: [gfx950]
        about: Cycles in which the channel had no credit for a write to HBM.
      - key: fabric_channel_write_starvation
        name: Credit Starvation
        unit: cycles
        value: TCC_TOO_MANY_EA_WRREQS_STALL[ch]
        normalize: true
        about: Cycles in which the channel already had as many writes in flight as it may.

  - id: 12
    name: L2-Fabric 128 B reads
    per_channel: true
    except: [gfx908, gfx90a]
    metrics:
      - key: fabric_channel_reads_128b
        name: Read (128B)
        unit: requests
        value:
          default: TCC_BUBBLE[ch]
          gfx950: TCC_EA0_RDREQ_128B[ch]
        normalize: true
        about: Reads of 128 B that the channel sends to the fabric.
