//! The report as one self-contained page.

use crate::analyze::Analysis;
use crate::error::Result;

/// How many kernels, longest first, need metrics of their own for the page.
pub const DETAILED_KERNELS: usize = 40;

pub fn page(_analysis: &Analysis) -> Result<String> {
    todo!()
}
