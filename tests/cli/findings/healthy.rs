//! A kernel on an MI300X that wastes nothing, with every counter that the rules read.

use crate::support::invented::{Launch, launch};

const CHANNELS: u32 = 128;
/// The cycles of all 304 CUs in the 100 µs that the kernel takes at 2.1 GHz.
pub const CU_CYCLES: f64 = 304.0 * 210_000.0;

/// It streams three floats in and one out for each of 2^22 work-items, and wastes nothing.
const HEALTHY: [(&str, f64); 20] = [
    ("GRBM_GUI_ACTIVE", 8.0 * 210_000.0),
    ("SQ_WAVES", 65_536.0),
    ("SQ_WAVE_CYCLES", 1e8),
    ("SQ_WAIT_ANY", 7e7),
    ("SQ_WAIT_INST_ANY", 1e7),
    ("SQ_ACTIVE_INST_VALU", 0.1 * CU_CYCLES),
    ("SQ_THREAD_CYCLES_VALU", 6.4 * CU_CYCLES),
    ("SQ_LDS_IDX_ACTIVE", 1e6),
    ("TA_TOTAL_WAVEFRONTS_sum", 262_144.0),
    ("TA_FLAT_WRITE_WAVEFRONTS_sum", 65_536.0),
    ("TCP_TOTAL_CACHE_ACCESSES_sum", 1_048_576.0),
    ("TCP_TCC_READ_REQ_sum", 393_216.0),
    ("TCP_TCC_WRITE_REQ_sum", 262_144.0),
    ("TCC_REQ_sum", 655_360.0),
    ("TCC_HIT_sum", 131_072.0),
    ("TCC_MISS_sum", 524_288.0),
    ("TCC_EA0_RDREQ_sum", 393_216.0),
    ("TCC_BUBBLE_sum", 393_216.0),
    ("TCC_EA0_WRREQ_sum", 262_144.0),
    ("TCC_EA0_WRREQ_64B_sum", 262_144.0),
];

const ZERO: &str = "SQ_LDS_BANK_CONFLICT \
    SQ_LDS_ADDR_CONFLICT SQ_INSTS_VALU_INT32 SQ_INSTS_VALU_INT64 TA_BUFFER_WRITE_WAVEFRONTS_sum \
    TCP_TCC_ATOMIC_WITH_RET_REQ_sum TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum TCC_ATOMIC_sum \
    TCC_EA0_ATOMIC_sum TCC_EA0_ATOMIC_LEVEL_sum TCC_EA0_RDREQ_32B_sum";

pub fn healthy() -> Launch {
    let vector = ["F16", "F32", "F64"].into_iter().flat_map(|precision| {
        ["ADD", "MUL", "FMA", "TRANS"].map(|kind| format!("SQ_INSTS_VALU_{kind}_{precision}"))
    });
    let matrix = ["F8", "F16", "BF16", "F32", "F64", "I8"]
        .map(|data_type| format!("SQ_INSTS_VALU_MFMA_MOPS_{data_type}"));
    let zero = ZERO
        .split_whitespace()
        .map(str::to_owned)
        .chain(vector)
        .chain(matrix);
    let blank = Launch {
        grid_size: 1 << 22,
        counters: zero.map(|name| (name, 0.0)).collect(),
        ..launch("invented", 100_000)
    };
    (blank.with(&HEALTHY))
        .channels("TCC_REQ", 5120.0, 5120.0)
        .channels("TCC_ATOMIC", 0.0, 0.0)
}

impl Launch {
    /// Sets each channel of an event, and its total.
    pub fn channels(self, event: &str, first: f64, others: f64) -> Self {
        let total = first + others * f64::from(CHANNELS - 1);
        let mut launch = self.without(&[&format!("{event}[")]);
        let value = |channel| if channel == 0 { first } else { others };
        (launch.counters)
            .extend((0..CHANNELS).map(|channel| (format!("{event}[{channel}]"), value(channel))));
        launch.with(&[(&format!("{event}_sum"), total)])
    }

    /// Leaves out the counters whose names start so.
    pub fn without(mut self, prefixes: &[&str]) -> Self {
        (self.counters).retain(|(name, _)| !prefixes.iter().any(|prefix| name.starts_with(prefix)));
        self
    }
}
