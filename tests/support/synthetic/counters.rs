//! Every counter of a full gfx942 profile, from a kernel's work and duration.
//!
//! Counts of instructions, requests and bytes are exact. Busy, stall and latency cycles are invented
//! shares of the duration, of the size that real MI300X recordings show.

use super::Kernel;

pub const CHANNELS: usize = 128;
const CUS: f64 = 304.0;
const XCDS: f64 = 8.0;
const SHADER_ENGINES: f64 = 32.0;
const SCALAR_CACHES: f64 = 160.0;
const CLOCK_GHZ: f64 = 2.05;
const HBM_GB_PER_S: f64 = 5324.8;

/// Events that none of the kernels causes.
const ZEROS: &str = "\
    CPC_CPC_STAT_IDLE CPF_CMP_UTCL1_STALL_ON_TRANSLATION CPF_CPF_STAT_IDLE CPF_CPF_STAT_STALL \
    CPF_CPF_TCIU_STALL SPI_RA_BAR_CU_FULL_CSN SPI_RA_LDS_CU_FULL_CSN SPI_RA_SGPR_SIMD_FULL_CSN \
    SPI_RA_TGLIM_CU_FULL_CSN SPI_RA_TMP_STALL_CSN SPI_RA_VGPR_SIMD_FULL_CSN SPI_RA_WVLIM_STALL_CSN \
    SQC_DCACHE_ATOMIC SQC_DCACHE_REQ_READ_4 SQC_DCACHE_REQ_READ_8 SQC_DCACHE_REQ_READ_16 \
    SQC_TC_DATA_ATOMIC_REQ SQC_TC_DATA_WRITE_REQ SQC_TC_STALL SQ_ACTIVE_INST_VMEM SQ_INSTS_GDS \
    SQ_INSTS_VALU_ADD_F16 SQ_INSTS_VALU_ADD_F32 SQ_INSTS_VALU_ADD_F64 SQ_INSTS_VALU_CVT \
    SQ_INSTS_VALU_FMA_F16 SQ_INSTS_VALU_INT64 SQ_INSTS_VALU_MUL_F16 SQ_INSTS_VALU_MUL_F64 \
    SQ_INSTS_VALU_TRANS_F16 SQ_INSTS_VALU_TRANS_F32 SQ_INSTS_VALU_TRANS_F64 SQ_INSTS_VALU_MFMA_F8 \
    SQ_INSTS_VALU_MFMA_F16 SQ_INSTS_VALU_MFMA_F32 SQ_INSTS_VALU_MFMA_F64 SQ_INSTS_VALU_MFMA_I8 \
    SQ_INSTS_VALU_MFMA_MOPS_F8 SQ_INSTS_VALU_MFMA_MOPS_F16 SQ_INSTS_VALU_MFMA_MOPS_F32 \
    SQ_INSTS_VALU_MFMA_MOPS_F64 SQ_INSTS_VALU_MFMA_MOPS_I8 SQ_INSTS_VSKIPPED SQ_LDS_ADDR_CONFLICT \
    SQ_LDS_ATOMIC_RETURN SQ_LDS_MEM_VIOLATIONS SQ_LDS_UNALIGNED_STALL SQ_VMEM_TA_CMD_FIFO_FULL \
    SQ_VMEM_WR_TA_DATA_FIFO_FULL SQ_WAVES_RESTORED SQ_WAVES_SAVED TA_ADDR_STALLED_BY_TD_CYCLES_sum \
    TA_BUFFER_ATOMIC_WAVEFRONTS_sum TA_BUFFER_COALESCED_READ_CYCLES_sum \
    TA_BUFFER_COALESCED_WRITE_CYCLES_sum TA_BUFFER_READ_WAVEFRONTS_sum TA_BUFFER_TOTAL_CYCLES_sum \
    TA_BUFFER_WAVEFRONTS_sum TA_BUFFER_WRITE_WAVEFRONTS_sum TA_FLAT_ATOMIC_WAVEFRONTS_sum \
    TCC_ALL_TC_OP_INV_EVICT_sum TCC_ATOMIC_sum TCC_CC_REQ_sum TCC_EA0_ATOMIC_LEVEL_sum \
    TCC_EA0_ATOMIC_sum TCC_EA0_RDREQ_32B_sum TCC_EA0_RDREQ_GMI_CREDIT_STALL_sum \
    TCC_EA0_RDREQ_IO_CREDIT_STALL_sum TCC_EA0_RD_UNCACHED_32B_sum \
    TCC_EA0_WRREQ_GMI_CREDIT_STALL_sum TCC_EA0_WRREQ_IO_CREDIT_STALL_sum \
    TCC_EA0_WR_UNCACHED_32B_sum TCC_NC_REQ_sum TCC_PROBE_sum TCC_STREAMING_REQ_sum \
    TCC_TOO_MANY_EA_WRREQS_STALL_sum TCC_UC_REQ_sum TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES_sum \
    TCP_READ_TAGCONFLICT_STALL_CYCLES_sum TCP_WRITE_TAGCONFLICT_STALL_CYCLES_sum \
    TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum TCP_TCC_ATOMIC_WITH_RET_REQ_sum TCP_TCC_CC_ATOMIC_REQ_sum \
    TCP_TCC_CC_READ_REQ_sum TCP_TCC_CC_WRITE_REQ_sum TCP_TCC_NC_ATOMIC_REQ_sum \
    TCP_TCC_NC_READ_REQ_sum TCP_TCC_NC_WRITE_REQ_sum TCP_TCC_RW_ATOMIC_REQ_sum \
    TCP_TCC_UC_ATOMIC_REQ_sum TCP_TCC_UC_READ_REQ_sum TCP_TCC_UC_WRITE_REQ_sum \
    TCP_TOTAL_ATOMIC_WITHOUT_RET_sum TCP_TOTAL_ATOMIC_WITH_RET_sum TCP_UTCL1_PERMISSION_MISS_sum \
    TD_ATOMIC_WAVEFRONT_sum";

type Values = Vec<(&'static str, f64)>;

/// The totals of a launch that several blocks count.
struct Launch<'a> {
    kernel: &'a Kernel,
    cycles: f64,
    waves: f64,
    /// Wavefront instructions.
    loads: f64,
    stores: f64,
    /// Requests of 128 B to read, and of 64 B to write.
    l2_reads: f64,
    hbm_reads: f64,
    writes: f64,
    /// Of the peak bandwidth.
    hbm_load: f64,
}

/// The same names in the same order for every kernel.
pub fn counters(kernel: &Kernel) -> Vec<(&'static str, u64)> {
    let waves = (kernel.work_items / 64) as f64;
    let [loads, stores] = [kernel.each.loads, kernel.each.stores].map(|each| waves * each as f64);
    let instruction_bytes = (64 * kernel.access_bytes) as f64;
    let l2_reads = (loads * instruction_bytes * kernel.l1_miss / 128.0).round();
    let hbm_reads = (l2_reads * kernel.l2_miss).round();
    let writes = stores * instruction_bytes / 64.0;
    let launch = Launch {
        kernel,
        cycles: (kernel.duration_ns as f64 * CLOCK_GHZ).round(),
        waves,
        loads,
        stores,
        l2_reads,
        hbm_reads,
        writes,
        hbm_load: (128.0 * hbm_reads + 64.0 * writes) / kernel.duration_ns as f64 / HBM_GB_PER_S,
    };
    let blocks = [front_end, sequencer, scalar_caches, vector_memory, l2];
    (blocks.iter().flat_map(|block| block(&launch)))
        .map(|(name, value)| (name, value.round() as u64))
        .chain(ZEROS.split_whitespace().map(|name| (name, 0)))
        .collect()
}

/// Parts of `total` in proportion to `shares`, which add up to it exactly.
pub fn spread(total: u64, shares: &[u64]) -> impl Iterator<Item = u64> {
    let whole: u64 = shares.iter().sum();
    shares.iter().scan((0, 0), move |(shared, given), share| {
        *shared += share;
        let part = total * *shared / whole - *given;
        *given += part;
        Some(part)
    })
}

fn front_end(launch: &Launch) -> Values {
    let active = launch.cycles * XCDS;
    let workgroups = (launch.kernel.work_items / launch.kernel.workgroup) as f64;
    // Workgroups queue only if they don't all fit at once.
    let queued = f64::from(launch.waves > 32.0 * CUS) * active;
    vec![
        ("GRBM_COUNT", active),
        ("GRBM_GUI_ACTIVE", active),
        ("GRBM_SPI_BUSY", 0.96 * active),
        ("CPC_CPC_STAT_BUSY", active),
        ("CPC_CPC_STAT_STALL", 0.22 * active),
        ("CPC_CPC_TCIU_BUSY", 1200.0),
        ("CPC_CPC_TCIU_IDLE", active - 1200.0),
        ("CPC_CPC_UTCL2IU_BUSY", 9000.0),
        ("CPC_CPC_UTCL2IU_IDLE", active - 9000.0),
        ("CPC_ME1_BUSY_FOR_PACKET_DECODE", 0.97 * active),
        ("CPC_ME1_DC0_SPI_BUSY", 5000.0 + 0.8 * queued),
        ("CPC_UTCL1_STALL_ON_TRANSLATION", 7000.0),
        ("CPF_CPF_STAT_BUSY", active),
        ("CPF_CPF_TCIU_BUSY", 20_000.0),
        ("CPF_CPF_TCIU_IDLE", active - 20_000.0),
        ("SPI_CSN_BUSY", 0.96 * launch.cycles * SHADER_ENGINES),
        ("SPI_CSN_NUM_THREADGROUPS", workgroups),
        ("SPI_CSN_WAVE", launch.waves),
        ("SPI_RA_REQ_NO_ALLOC", 0.2 * queued),
        ("SPI_RA_REQ_NO_ALLOC_CSN", 0.18 * queued),
        ("SPI_RA_RES_STALL_CSN", 0.16 * queued),
        ("SPI_RA_WAVE_SIMD_FULL_CSN", 6.0 * queued),
        ("SPI_SWC_CSC_WR", 2.0 * launch.waves),
        ("SPI_VWC_CSC_WR", launch.waves),
    ]
}

impl Launch<'_> {
    fn issued(&self, each: u64) -> f64 {
        self.waves * each as f64
    }

    fn vector_instructions(&self) -> f64 {
        let each = &self.kernel.each;
        self.issued(2 + each.int32 + each.mul_f32 + each.fma_f32 + each.fma_f64 + each.matrix_bf16)
    }

    fn scalar_loads(&self) -> f64 {
        4.0 * self.waves
    }

    fn fabric_latency(&self) -> f64 {
        480.0 + 700.0 * self.hbm_load
    }
}

/// Wave, wait and active cycles count in units of four cycles, as the hardware's do.
fn sequencer(launch: &Launch) -> Values {
    let Launch { kernel, waves, .. } = *launch;
    let each = &kernel.each;
    let (vector, memory) = (launch.vector_instructions(), launch.loads + launch.stores);
    let (lds, matrix) = (launch.issued(each.lds), launch.issued(each.matrix_bf16));
    let (salu, smem) = (3.0 * waves + (vector / 16.0).round(), launch.scalar_loads());
    let branches = waves + (vector / 128.0).round();
    // FP32 multiply-adds issue in packed pairs.
    let vector_active = vector - launch.issued(each.fma_f32 / 2);
    let active = vector_active + memory + lds + salu + smem + branches + waves;

    let slots_per_cu = 4 * (512 / kernel.vgprs).min(8);
    let resident = 0.9 * waves.min(CUS * slots_per_cu as f64);
    let wave_cycles = (resident * launch.cycles / 4.0).round();
    let issue_load = ((vector_active + 3.0 * matrix) / (CUS * launch.cycles)).min(0.9);
    let waiting_to_issue = ((wave_cycles - active) * issue_load).round();
    let conflicts = lds * kernel.lds_conflicts as f64;
    let lds_cycles_each = (kernel.access_bytes / 2).min(4) as f64;
    let memory_latency = 300.0 + kernel.l1_miss * kernel.l2_miss * launch.fabric_latency();
    vec![
        ("SQ_WAVES", waves),
        ("SQ_BUSY_CYCLES", 0.96 * launch.cycles * SHADER_ENGINES),
        ("SQ_BUSY_CU_CYCLES", 0.95 * launch.cycles * CUS),
        ("SQ_WAVE_CYCLES", wave_cycles),
        ("SQ_LEVEL_WAVES_ACCUM", 4.0 * wave_cycles),
        ("SQ_WAIT_ANY", wave_cycles - active - waiting_to_issue),
        ("SQ_WAIT_INST_ANY", waiting_to_issue),
        ("SQ_ACTIVE_INST_ANY", active),
        ("SQ_ACTIVE_INST_VALU", vector_active),
        ("SQ_ACTIVE_INST_FLAT", memory),
        ("SQ_ACTIVE_INST_LDS", lds),
        ("SQ_ACTIVE_INST_SCA", salu + smem),
        ("SQ_ACTIVE_INST_MISC", branches + waves),
        ("SQ_THREAD_CYCLES_VALU", 64.0 * vector_active),
        (
            "SQ_INSTS",
            vector + memory + lds + salu + smem + branches + waves,
        ),
        ("SQ_INSTS_VALU", vector),
        ("SQ_INSTS_VMEM", memory),
        ("SQ_INSTS_LDS", lds),
        ("SQ_INSTS_SALU", salu),
        ("SQ_INSTS_SMEM", smem),
        ("SQ_INSTS_BRANCH", branches),
        ("SQ_INSTS_SENDMSG", waves),
        ("SQ_INSTS_VALU_INT32", launch.issued(each.int32)),
        ("SQ_INSTS_VALU_MUL_F32", launch.issued(each.mul_f32)),
        ("SQ_INSTS_VALU_FMA_F32", launch.issued(each.fma_f32)),
        ("SQ_INSTS_VALU_FMA_F64", launch.issued(each.fma_f64)),
        ("SQ_INSTS_MFMA", matrix),
        ("SQ_INSTS_VALU_MFMA_BF16", matrix),
        ("SQ_INSTS_VALU_MFMA_MOPS_BF16", 16.0 * matrix),
        ("SQ_VALU_MFMA_BUSY_CYCLES", 16.0 * matrix),
        ("SQ_LDS_BANK_CONFLICT", conflicts),
        ("SQ_LDS_IDX_ACTIVE", lds_cycles_each * lds + conflicts),
        ("SQ_INST_LEVEL_LDS_ACCUM", 70.0 * lds + 10.0 * conflicts),
        ("SQ_INST_LEVEL_SMEM_ACCUM", 90.0 * smem),
        ("SQ_INST_LEVEL_VMEM_ACCUM", memory_latency * memory),
        (
            "SQ_VMEM_TA_ADDR_FIFO_FULL",
            0.02 * launch.hbm_load * launch.cycles * CUS,
        ),
    ]
}

/// Each cache misses on its first touch of the code and of the arguments.
fn scalar_caches(launch: &Launch) -> Values {
    let fetches = 3.0 * launch.waves + (launch.vector_instructions() / 4.0).round();
    let (loads, misses) = (launch.scalar_loads(), SCALAR_CACHES);
    let duplicates = 30.0 * misses;
    vec![
        ("SQ_IFETCH", fetches),
        ("SQ_IFETCH_LEVEL_ACCUM", 16.0 * fetches),
        ("SQC_ICACHE_REQ", fetches),
        ("SQC_ICACHE_HITS", fetches - misses - duplicates),
        ("SQC_ICACHE_MISSES", misses),
        ("SQC_ICACHE_MISSES_DUPLICATE", duplicates),
        ("SQC_TC_INST_REQ", misses),
        ("SQC_DCACHE_REQ", loads),
        ("SQC_DCACHE_REQ_READ_1", loads / 2.0),
        ("SQC_DCACHE_REQ_READ_2", loads / 2.0),
        ("SQC_DCACHE_HITS", loads - misses - duplicates),
        ("SQC_DCACHE_MISSES", misses),
        ("SQC_DCACHE_MISSES_DUPLICATE", duplicates),
        ("SQC_DCACHE_INFLIGHT_LEVEL_ACCUM", 40.0 * loads),
        ("SQC_TC_DATA_READ_REQ", misses),
    ]
}

fn vector_memory(launch: &Launch) -> Values {
    let Launch { loads, stores, .. } = *launch;
    let instructions = loads + stores;
    // Accesses of 4 B are handled 16 lanes at a time, and wider ones 4 at a time.
    let is_narrow = launch.kernel.access_bytes <= 4;
    let (lookups_each, accesses_each) = if is_narrow { (4.0, 16.0) } else { (16.0, 64.0) };
    let lookups = lookups_each * instructions;
    let cu_cycles = launch.cycles * CUS;
    let stalled = 0.6 * launch.hbm_load * (cu_cycles - lookups).max(0.0);
    let busy = lookups + stalled;
    vec![
        ("TA_TOTAL_WAVEFRONTS_sum", instructions),
        ("TA_FLAT_WAVEFRONTS_sum", instructions),
        ("TA_FLAT_READ_WAVEFRONTS_sum", loads),
        ("TA_FLAT_WRITE_WAVEFRONTS_sum", stores),
        ("TA_TA_BUSY_sum", lookups + 0.3 * stalled),
        ("TA_ADDR_STALLED_BY_TC_CYCLES_sum", 0.1 * stalled),
        ("TA_DATA_STALLED_BY_TC_CYCLES_sum", 0.2 * stalled),
        ("TD_LOAD_WAVEFRONT_sum", instructions),
        ("TD_STORE_WAVEFRONT_sum", stores),
        (
            "TD_COALESCABLE_WAVEFRONT_sum",
            f64::from(is_narrow) * instructions,
        ),
        ("TD_TD_BUSY_sum", busy),
        ("TD_TC_STALL_sum", stalled),
        ("TD_SPI_STALL_sum", 200.0),
        ("TCP_GATE_EN1_sum", cu_cycles),
        ("TCP_GATE_EN2_sum", busy),
        ("TCP_PENDING_STALL_CYCLES_sum", 0.8 * stalled),
        ("TCP_TCR_TCP_STALL_CYCLES_sum", 0.1 * stalled),
        ("TCP_TCP_TA_DATA_STALL_CYCLES_sum", 0.2 * stalled),
        ("TCP_TA_TCP_STATE_READ_sum", instructions),
        ("TCP_TOTAL_ACCESSES_sum", accesses_each * instructions),
        ("TCP_TOTAL_READ_sum", accesses_each * loads),
        ("TCP_TOTAL_WRITE_sum", accesses_each * stores),
        ("TCP_TOTAL_CACHE_ACCESSES_sum", lookups),
        ("TCP_TOTAL_WRITEBACK_INVALIDATES_sum", CUS),
        ("TCP_UTCL1_REQUEST_sum", lookups),
        ("TCP_UTCL1_TRANSLATION_HIT_sum", 0.998 * lookups),
        ("TCP_UTCL1_TRANSLATION_MISS_sum", 0.002 * lookups),
        ("TCP_TCC_READ_REQ_sum", launch.l2_reads),
        ("TCP_TCC_RW_READ_REQ_sum", launch.l2_reads),
        ("TCP_TCC_WRITE_REQ_sum", launch.writes),
        ("TCP_TCC_RW_WRITE_REQ_sum", launch.writes),
    ]
}

/// A write of 64 B misses on the first half of a line, and hits on the second.
fn l2(launch: &Launch) -> Values {
    let (reads, writes) = (launch.hbm_reads, launch.writes);
    let requests = launch.l2_reads + writes;
    let lines_written = writes / 2.0;
    let misses = reads + lines_written;
    let channel_cycles = launch.cycles * CHANNELS as f64;
    let stalled = 0.05 * launch.hbm_load * launch.hbm_load * channel_cycles;
    vec![
        ("TCC_REQ_sum", requests),
        ("TCC_RW_REQ_sum", requests),
        ("TCC_READ_sum", launch.l2_reads),
        ("TCC_WRITE_sum", writes),
        ("TCC_HIT_sum", requests - misses),
        ("TCC_MISS_sum", misses),
        (
            "TCC_BUSY_sum",
            (0.5 + 0.5 * launch.hbm_load) * channel_cycles,
        ),
        ("TCC_WRITEBACK_sum", lines_written),
        ("TCC_NORMAL_WRITEBACK_sum", 0.95 * lines_written),
        ("TCC_ALL_TC_OP_WB_WRITEBACK_sum", 0.05 * lines_written),
        ("TCC_NORMAL_EVICT_sum", 0.95 * misses),
        ("TCC_BUBBLE_sum", reads),
        ("TCC_EA0_RDREQ_sum", reads),
        ("TCC_EA0_RDREQ_DRAM_sum", reads),
        ("TCC_EA0_RDREQ_LEVEL_sum", launch.fabric_latency() * reads),
        ("TCC_EA0_RDREQ_DRAM_CREDIT_STALL_sum", stalled),
        ("TCC_EA0_WRREQ_sum", writes),
        ("TCC_EA0_WRREQ_64B_sum", writes),
        ("TCC_EA0_WRREQ_DRAM_sum", writes),
        (
            "TCC_EA0_WRREQ_LEVEL_sum",
            0.6 * launch.fabric_latency() * writes,
        ),
        ("TCC_EA0_WRREQ_STALL_sum", stalled),
        ("TCC_EA0_WRREQ_DRAM_CREDIT_STALL_sum", stalled),
    ]
}
