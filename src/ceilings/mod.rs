//! Roofs: measured, imported or from the data sheet.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::recording::RecordedRoofs;
use crate::soc::{Device, Soc};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RoofSource {
    Measured,
    DataSheet,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Roof {
    /// In GB/s or GOP/s.
    pub value: f64,
    pub source: RoofSource,
}

/// By roof: `hbm`, `l2`, `l1`, `lds`, `valu_f32`, `matrix_bf16`, …
pub type Roofs = BTreeMap<String, Roof>;

/// The roofs to hold a GPU's kernels against, and warnings about doubtful or replaced ones.
pub fn choose(
    _soc: &Soc,
    _device: &Device,
    _recorded: &RecordedRoofs,
    _gpu: u32,
) -> (Roofs, Vec<String>) {
    todo!()
}
