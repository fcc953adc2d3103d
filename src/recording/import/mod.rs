//! Readers of other tools' files.

use std::path::Path;

use super::{Pass, Wanted};
use crate::error::Result;
use crate::progress::Progress;
use crate::soc::Device;

/// What a profiler left after one run.
#[derive(Debug, Clone, Default)]
pub struct ProfilerOutput {
    /// Every process of the run. It has no dispatches if the profiler wrote nothing.
    pub pass: Pass,
    /// The GPU that ran the kernels, if the files describe it.
    pub device: Option<Device>,
}

/// Every counter file, rocpd database or (failing those) kernel trace under `folder`, as one pass.
/// A cut file is an error. `gpu_nodes` holds the KFD node of each GPU in the command's order, or
/// nothing if that is unknown.
pub fn rocprofv3_output(
    _folder: &Path,
    _gpu_nodes: &[u32],
    _wanted: &Wanted,
    _progress: &dyn Progress,
) -> Result<ProfilerOutput> {
    todo!()
}

/// One CSV log of ncu, long or wide.
pub fn ncu_output(
    _file: &Path,
    _wanted: &Wanted,
    _progress: &dyn Progress,
) -> Result<ProfilerOutput> {
    todo!()
}
