//! Matching dispatches across passes.

use crate::error::Result;
use crate::recording::{Counters, Dispatch, Pass, PassRole};

/// Every dispatch of any pass, once, with each pass kept whole beside them.
#[derive(Debug, Clone, Default)]
pub struct Merged {
    pub kernels: Vec<String>,
    /// The duration is the median over the passes that timed the dispatch.
    pub dispatches: Vec<Dispatch>,
    pub passes: Vec<AlignedPass>,
    /// The passes' own warnings, and what could not be matched.
    pub warnings: Vec<String>,
}

/// A pass with a row for each merged dispatch; NaN where it lacks the dispatch.
#[derive(Debug, Clone, Default)]
pub struct AlignedPass {
    pub label: String,
    pub role: PassRole,
    pub durations_ns: Vec<f64>,
    pub counters: Counters,
}

/// What must be equal, beside the order, for two launches to be the same one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum JoinKey {
    Kernel,
    #[default]
    KernelAndShape,
}

pub fn merge(_passes: Vec<Pass>, _key: JoinKey) -> Result<Merged> {
    todo!()
}
