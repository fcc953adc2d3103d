//! Small recordings with invented counters, marked synthetic, in rocprof-compute's layouts.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use tempfile::TempDir;

const MI300X: &str = "\
workload_name,data_origin,compute_partition,memory_partition,gpu_model,gpu_arch,gpu_chip_id,gpu_l1,gpu_l2,\
cu_per_gpu,simd_per_cu,se_per_gpu,wave_size,workgroup_max_size,max_waves_per_cu,max_sclk,max_mclk,\
total_l2_chan,lds_banks_per_cu,sqc_per_gpu,pipes_per_gpu,num_xcd,num_hbm_channels
invented,synthetic,SPX,NPS1,MI300X_A1,gfx942,29857,32,4096,304,4,32,64,1024,32,2100,1300,128,32,160,4,8,128
";

const IDENTITY: &str = "Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,\
Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,Start_Timestamp,End_Timestamp";

#[derive(Debug, Clone)]
pub struct Launch {
    pub kernel: String,
    pub gpu: u32,
    pub grid_size: u64,
    pub workgroup_size: u32,
    pub lds: u32,
    pub scratch: u32,
    pub vgprs: u32,
    pub duration_ns: u64,
    pub counters: Vec<(String, f64)>,
}

pub fn launch(kernel: &str, duration_ns: u64) -> Launch {
    Launch {
        kernel: kernel.to_owned(),
        gpu: 0,
        grid_size: 1 << 20,
        workgroup_size: 256,
        lds: 0,
        scratch: 0,
        vgprs: 32,
        duration_ns,
        counters: Vec::new(),
    }
}

impl Launch {
    pub fn with(mut self, counters: &[(&str, f64)]) -> Self {
        self.counters
            .retain(|(name, _)| counters.iter().all(|(new, _)| new != name));
        self.counters.extend(
            counters
                .iter()
                .map(|(name, value)| (name.to_string(), *value)),
        );
        self
    }

    /// Reads that many bytes from HBM, and writes none.
    pub fn reading(self, bytes: f64) -> Self {
        self.with(&[
            ("TCC_EA0_RDREQ_sum", bytes / 64.0),
            ("TCC_EA0_RDREQ_32B_sum", 0.0),
            ("TCC_BUBBLE_sum", 0.0),
            ("TCC_EA0_WRREQ_sum", 0.0),
            ("TCC_EA0_WRREQ_64B_sum", 0.0),
        ])
    }

    /// Does that many FP32 vector operations.
    pub fn computing(self, operations: f64) -> Self {
        self.with(&[
            ("SQ_INSTS_VALU_FMA_F32", operations / 128.0),
            ("SQ_INSTS_VALU_ADD_F32", 0.0),
            ("SQ_INSTS_VALU_MUL_F32", 0.0),
            ("SQ_INSTS_VALU_TRANS_F32", 0.0),
        ])
    }

    fn identity(&self, id: usize) -> String {
        let start = 1_000_000_007 * (id as u64 + 1);
        let Self {
            gpu,
            grid_size,
            workgroup_size,
            lds,
            scratch,
            vgprs,
            ..
        } = self;
        let (name, end) = (self.kernel.replace('"', "\"\""), start + self.duration_ns);
        format!(
            "{id},\"{name}\",{gpu},{grid_size},{workgroup_size},{lds},{scratch},{vgprs},0,16,{start},{end}"
        )
    }
}

fn mi300x_folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("sysinfo.csv"), MI300X).unwrap();
    folder
}

/// An MI300X recording with one wide `pmc_perf.csv`.
pub fn merged(launches: &[Launch]) -> TempDir {
    let names: BTreeSet<&str> = launches
        .iter()
        .flat_map(|launch| &launch.counters)
        .map(|(name, _)| &**name)
        .collect();
    let mut text = names
        .iter()
        .fold(IDENTITY.to_owned(), |header, name| header + "," + name);
    for (id, launch) in launches.iter().enumerate() {
        write!(text, "\n{}", launch.identity(id)).unwrap();
        for name in &names {
            let counter = launch.counters.iter().find(|(known, _)| known == name);
            write!(
                text,
                ",{}",
                counter.map_or(String::new(), |(_, value)| value.to_string())
            )
            .unwrap();
        }
    }
    let folder = mi300x_folder();
    fs::write(folder.path().join("pmc_perf.csv"), text + "\n").unwrap();
    folder
}

/// An MI300X recording with a long file for each pass.
pub fn in_passes(passes: &[Vec<Launch>]) -> TempDir {
    let folder = mi300x_folder();
    for (number, launches) in passes.iter().enumerate() {
        let mut text = format!("{IDENTITY},Counter_Name,Counter_Value\n");
        for (id, launch) in launches.iter().enumerate() {
            for (name, value) in &launch.counters {
                writeln!(text, "{},{name},{value}", launch.identity(id)).unwrap();
            }
        }
        fs::write(
            folder.path().join(format!("results_pmc_perf_{number}.csv")),
            text,
        )
        .unwrap();
    }
    folder
}

/// Changes a piece of text in a recording's `sysinfo.csv`.
pub fn edit_sysinfo(recording: &Path, from: &str, to: &str) {
    let path = recording.join("sysinfo.csv");
    let text = fs::read_to_string(&path).unwrap();
    assert!(text.contains(from), "no {from} in {text}");
    fs::write(path, text.replace(from, to)).unwrap();
}
