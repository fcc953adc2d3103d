//! A recording of one invented kernel on an MI300X, in rocprof-compute's wide layout.

use std::fs;

use indexmap::IndexMap;
use tempfile::TempDir;

const CHANNELS: u32 = 128;
/// The cycles of all 304 CUs in the 100 µs that the healthy kernel takes at 2.1 GHz.
pub const CU_CYCLES: f64 = 304.0 * 210_000.0;

const SYSINFO: &str = "\
gpu_model,gpu_arch,gpu_chip_id,cu_per_gpu,num_xcd,total_l2_chan,max_sclk,max_mclk,num_hbm_channels
MI300X,gfx942,29857,304,8,128,2100,1300,128
";

/// It streams three floats in and one out for each of 2^22 work-items, and wastes nothing.
const HEALTHY: [(&str, f64); 24] = [
    ("Grid_Size", 4_194_304.0),
    ("Workgroup_Size", 256.0),
    ("Arch_VGPR", 32.0),
    ("SGPR", 32.0),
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

const ZERO: &str = "LDS_Per_Workgroup Scratch_Per_Workitem Accum_VGPR SQ_LDS_BANK_CONFLICT \
    SQ_LDS_ADDR_CONFLICT SQ_INSTS_VALU_INT32 SQ_INSTS_VALU_INT64 TA_BUFFER_WRITE_WAVEFRONTS_sum \
    TCP_TCC_ATOMIC_WITH_RET_REQ_sum TCP_TCC_ATOMIC_WITHOUT_RET_REQ_sum TCC_ATOMIC_sum \
    TCC_EA0_ATOMIC_sum TCC_EA0_ATOMIC_LEVEL_sum TCC_EA0_RDREQ_32B_sum";

#[derive(Clone)]
pub struct Invented {
    columns: IndexMap<String, f64>,
    launches: u64,
    duration_ns: u64,
}

impl Invented {
    pub fn healthy() -> Self {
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
        let blank = Self {
            columns: zero.map(|name| (name, 0.0)).collect(),
            launches: 1,
            duration_ns: 100_000,
        };
        (blank.with(&HEALTHY))
            .channels("TCC_REQ", 5120.0, 5120.0)
            .channels("TCC_ATOMIC", 0.0, 0.0)
    }

    pub fn with(mut self, values: &[(&str, f64)]) -> Self {
        (self.columns).extend(
            values
                .iter()
                .map(|(name, value)| (name.to_string(), *value)),
        );
        self
    }

    /// Sets each channel of an event, and its total.
    pub fn channels(mut self, event: &str, first: f64, others: f64) -> Self {
        let total = first + others * f64::from(CHANNELS - 1);
        (self.columns).extend((1..CHANNELS).map(|channel| (format!("{event}[{channel}]"), others)));
        self.with(&[
            (&format!("{event}[0]"), first),
            (&format!("{event}_sum"), total),
        ])
    }

    /// Leaves out the columns whose names start so.
    pub fn without(mut self, prefixes: &[&str]) -> Self {
        (self.columns).retain(|name, _| !prefixes.iter().any(|prefix| name.starts_with(prefix)));
        self
    }

    /// Leaves only the counters of waves and cycles.
    pub fn without_work(self) -> Self {
        self.without(&["SQ_L", "SQ_I", "SQ_A", "SQ_T", "SQ_WAI", "T"])
    }

    pub fn launched(self, launches: u64, duration_ns: u64) -> Self {
        Self {
            launches,
            duration_ns,
            ..self
        }
    }

    pub fn write(&self) -> TempDir {
        let names: Vec<&str> = self.columns.keys().map(String::as_str).collect();
        let values: Vec<String> = self.columns.values().map(f64::to_string).collect();
        let mut table = format!(
            "Dispatch_ID,Kernel_Name,GPU_ID,{},Start_Timestamp,End_Timestamp\n",
            names.join(",")
        );
        for launch in 0..self.launches {
            let start = 1_234_567_891 + launch * 2 * self.duration_ns;
            let end = start + self.duration_ns;
            table += &format!("{launch},invented,0,{},{start},{end}\n", values.join(","));
        }
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("sysinfo.csv"), SYSINFO).unwrap();
        fs::write(folder.path().join("pmc_perf.csv"), table).unwrap();
        folder
    }
}
