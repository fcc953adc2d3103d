//! What one run of the command recorded.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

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

impl Pass {
    /// Adds the dispatches of other processes of the same run. The label and role stay.
    pub fn append(&mut self, other: Self) {
        let label = std::mem::take(&mut self.label);
        let role = self.role;
        *self = Self {
            label,
            role,
            ..Self::concatenate([std::mem::take(self), other])
        };
    }

    /// The processes of all `parts` as one pass, with the first part's label and role.
    pub fn concatenate(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = parts.into_iter();
        let mut whole = parts.next().unwrap_or_default();
        let mut kernels: IndexSet<String> = whole.kernels.drain(..).collect();
        let mut processes = whole.process_count();
        for part in parts {
            let new_kernel = part.kernels.iter().cloned();
            let new_kernel: Vec<usize> =
                new_kernel.map(|name| kernels.insert_full(name).0).collect();
            let earlier_rows = whole.dispatches.len();
            whole
                .dispatches
                .extend(part.dispatches.iter().map(|dispatch| Dispatch {
                    kernel: new_kernel[dispatch.kernel as usize] as u32,
                    process: dispatch.process.saturating_add(processes),
                    ..*dispatch
                }));
            processes = processes.saturating_add(part.process_count());
            for (name, values) in part.counters {
                let column = whole.counters.entry(name).or_default();
                column.resize(earlier_rows, f64::NAN);
                column.extend(values);
            }
            whole.warnings.extend(part.warnings);
        }
        for column in whole.counters.values_mut() {
            column.resize(whole.dispatches.len(), f64::NAN);
        }
        whole.kernels = kernels.into_iter().collect();
        whole
    }

    fn process_count(&self) -> u32 {
        let counts = self.dispatches.iter().map(|d| d.process.saturating_add(1));
        counts.max().unwrap_or(0)
    }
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
