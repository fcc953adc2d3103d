//! Packing counters into the fewest passes.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::soc::Soc;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    /// The counter names of each pass, the chip's `every_pass` ones included.
    pub passes: Vec<Vec<String>>,
    /// The fewest passes that the hardware's slots allow.
    pub lower_bound: usize,
    /// How many of the needs lie wholly in one pass.
    pub needs_in_one_pass: usize,
}

/// Each need is the counters of one metric, which are best read together.
pub fn plan(_soc: &Soc, _needs: &[BTreeSet<String>]) -> Result<Plan> {
    todo!()
}
