//! Roofs: measured, imported or from the data sheet.

mod benchmark;
mod cache;
mod choice;

use std::collections::BTreeMap;

use serde::Serialize;

pub use benchmark::{compiler, measure};
pub use choice::choose;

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

/// Figures in GB/s or GOP/s, by roof.
pub type Rates = BTreeMap<String, f64>;
