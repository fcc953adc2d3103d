//! Recordings of an MI300X that never ran: kernels of known work, and a model of their counters.
//! The sample in `workloads/` and the benchmark's inputs both come from here.

mod counters;
mod kernels;

use std::fmt::Write;

use fastrand::Rng;

pub use counters::{CHANNELS, counters, spread};
pub use kernels::{KERNELS, Kernel};

pub const SYSINFO: &str = "\
workload_name,command,ip_blocks,version,data_origin,sampled,compute_partition,memory_partition,\
gpu_series,gpu_model,gpu_arch,gpu_chip_id,gpu_l1,gpu_l2,cu_per_gpu,simd_per_cu,se_per_gpu,wave_size,\
workgroup_max_size,max_waves_per_cu,max_sclk,max_mclk,cur_sclk,cur_mclk,total_l2_chan,\
lds_banks_per_cu,sqc_per_gpu,pipes_per_gpu,num_xcd,num_hbm_channels
synthetic-gfx942,,SQ|LDS|SQC|TA|TD|TCP|TCC|SPI|CPC|CPF,3,synthetic,false,SPX,NPS1,\
MI300,MI300X,gfx942,29857,32,4096,304,4,32,64,1024,32,2100,1300,2100,1300,128,32,160,4,8,128
";

pub const LAUNCH_COLUMNS: &str = "Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size,Workgroup_Size,\
LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,Start_Timestamp,End_Timestamp";

/// The L2 events that a full profile also counts for each channel.
pub const CHANNEL_EVENTS: &str = "TCC_REQ TCC_READ TCC_WRITE TCC_ATOMIC TCC_HIT TCC_MISS TCC_BUBBLE \
    TCC_EA0_RDREQ TCC_EA0_WRREQ TCC_EA0_ATOMIC TCC_EA0_RDREQ_LEVEL TCC_EA0_WRREQ_LEVEL \
    TCC_EA0_ATOMIC_LEVEL TCC_TOO_MANY_EA_WRREQS_STALL \
    TCC_EA0_RDREQ_DRAM_CREDIT_STALL TCC_EA0_WRREQ_DRAM_CREDIT_STALL TCC_EA0_RDREQ_GMI_CREDIT_STALL \
    TCC_EA0_WRREQ_GMI_CREDIT_STALL TCC_EA0_RDREQ_IO_CREDIT_STALL TCC_EA0_WRREQ_IO_CREDIT_STALL";

pub const LAUNCHES_IN_SAMPLE: usize = 2;
pub const FIRST_TIMESTAMP: u64 = 716_165_268_000_000;

/// The cells of [`LAUNCH_COLUMNS`].
pub fn launch_cells(id: usize, name: &str, kernel: &Kernel, start_ns: u64) -> String {
    let Kernel { lds, vgprs, .. } = kernel;
    let (grid, workgroup) = (kernel.work_items, kernel.workgroup);
    let end_ns = start_ns + kernel.duration_ns;
    format!("{id},\"{name}\",0,{grid},{workgroup},{lds},0,{vgprs},0,32,{start_ns},{end_ns}")
}

/// The counter columns of a wide table: the totals, then each of `channel_events` by channel.
pub struct WideColumns {
    pub names: Vec<String>,
    /// Where each channel event's total is.
    totals: Vec<usize>,
}

impl WideColumns {
    pub fn new<'a>(channel_events: impl Iterator<Item = &'a str>) -> Self {
        let any = counters(&KERNELS[0]);
        let mut names: Vec<String> = any.iter().map(|(name, _)| name.to_string()).collect();
        let mut totals = Vec::new();
        for event in channel_events {
            let total = any
                .iter()
                .position(|(name, _)| name.strip_suffix("_sum") == Some(event));
            totals.push(total.expect("a channel event has a total"));
            names.extend((0..CHANNELS).map(|channel| format!("{event}[{channel}]")));
        }
        Self { names, totals }
    }

    pub fn values(&self, kernel: &Kernel, random: &mut Rng) -> Vec<u64> {
        let mut values: Vec<u64> = counters(kernel).iter().map(|(_, value)| *value).collect();
        // One set of shares serves all events, so that a channel's hits and misses add up.
        let shares: Vec<u64> = (0..CHANNELS).map(|_| random.u64(980..1020)).collect();
        for &total in &self.totals {
            values.extend(spread(values[total], &shares));
        }
        values
    }
}

/// The name and the text of each file of `workloads/synthetic-gfx942`.
pub fn sample() -> Vec<(String, String)> {
    let mut random = Rng::with_seed(942);
    let columns = WideColumns::new(CHANNEL_EVENTS.split_whitespace());
    let mut table = format!("{LAUNCH_COLUMNS},{}\n", columns.names.join(","));
    let mut clock = FIRST_TIMESTAMP;
    let launches = KERNELS
        .iter()
        .cycle()
        .take(LAUNCHES_IN_SAMPLE * KERNELS.len());
    for (id, kernel) in launches.enumerate() {
        let kernel = Kernel {
            duration_ns: kernel.duration_ns * random.u64(990..=1010) / 1000,
            ..*kernel
        };
        table += &launch_cells(id, kernel.name, &kernel, clock);
        for value in columns.values(&kernel, &mut random) {
            write!(table, ",{value}").unwrap();
        }
        table.push('\n');
        clock += kernel.duration_ns + random.u64(20_000..30_000);
    }
    vec![
        ("sysinfo.csv".into(), SYSINFO.into()),
        ("pmc_perf.csv".into(), table),
    ]
}
