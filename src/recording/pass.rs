//! What one run of the command recorded.

use std::collections::BTreeSet;

use indexmap::IndexMap;

/// One kernel launch.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Dispatch {
    /// As recorded.
    pub id: u64,
    /// An index into the list of kernel names beside the dispatches.
    pub kernel: u32,
    /// Tells apart the processes of one pass; it is not a pid, and differs between passes.
    pub process: u32,
    pub rank: Option<u32>,
    /// The GPU's index as the command saw it, or the recorded id if that cannot be known.
    pub gpu: u32,
    /// In work-items.
    pub grid_size: u64,
    pub workgroup_size: u32,
    pub resources: Option<Resources>,
    /// 0 where the profiler records none.
    pub start_ns: u64,
    /// NaN where it was not timed.
    pub duration_ns: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Resources {
    /// Bytes per workgroup.
    pub lds: u32,
    /// Bytes per work-item.
    pub scratch: u32,
    pub vgprs: u16,
    pub agprs: u16,
    pub sgprs: u16,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PassRole {
    #[default]
    Counters,
    /// A file beside an imported `pmc_perf.csv`: it serves only metrics of its accumulator, and
    /// its times don't count towards a dispatch's duration.
    Accumulator,
    /// Times of every launch, without counters.
    Trace,
}

/// A value per dispatch, by counter name. NaN marks a dispatch that lacks the counter.
///
/// Names are spelled as the formulas spell them: `TCC_EA0_RDREQ_sum`, `TCC_HIT[3]`,
/// `SQ_LEVEL_WAVES_ACCUM`, `dram__bytes_read.sum`.
pub type Counters = IndexMap<String, Vec<f64>>;

#[derive(Debug, Clone, Default)]
pub struct Pass {
    /// What messages call it: "pass 2", or a file's name.
    pub label: String,
    pub role: PassRole,
    /// Each name once, without a `.kd` suffix.
    pub kernels: Vec<String>,
    /// In launch order within each process.
    pub dispatches: Vec<Dispatch>,
    pub counters: Counters,
    pub warnings: Vec<String>,
}

/// The counters worth reading.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Wanted {
    All,
    /// `TCC_HIT[]` stands for every channel of that counter.
    Only(BTreeSet<String>),
}

impl Wanted {
    pub fn contains(&self, counter: &str) -> bool {
        match (self, counter.split_once('[')) {
            (Self::All, _) => true,
            (Self::Only(names), None) => names.contains(counter),
            (Self::Only(names), Some((event, _))) => {
                names.contains(counter) || names.contains(&format!("{event}[]"))
            }
        }
    }
}
