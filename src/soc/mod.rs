//! What a chip is, and which ones this machine has.

mod block;
mod device;
mod discover;
mod file;
mod kfd;
mod load;
mod model;
mod nvidia;
mod peaks;
mod repair;
mod roof_rules;
#[cfg(test)]
mod tests;

pub use block::{Counter, CounterForm};
pub use device::{Device, SPEC_NAMES};
pub use discover::{LocalGpu, discover};
pub use kfd::sysfs_root;
pub use nvidia::{find_cuda_tool, nvidia_arch};
pub use peaks::{ROOF_FAMILIES, family_of};
pub use repair::Repair;
pub use roof_rules::RoofRules;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profiler {
    Rocprofv3,
    Ncu,
}

#[derive(Debug, Clone)]
pub struct Soc {
    pub arch: String,
    /// The architecture, then the files that it extends: `gfx940`, `gfx942`, `cdna`.
    pub lineage: Vec<String>,
    pub profiler: Profiler,
    /// Counters that go into every pass, such as the cycle count.
    pub every_pass: Vec<String>,
    pub roof_rules: RoofRules,
    /// The files of the lineage, laid over each other.
    chip: file::ChipFile,
}
