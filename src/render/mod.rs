//! An analysis as bytes. Nothing is computed here.

pub mod chart;
pub mod html;
pub mod terminal;

use crate::analyze::Analysis;

pub fn json(analysis: &Analysis) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(analysis).expect("a report has only string keys");
    bytes.push(b'\n');
    bytes
}

/// One tidy table.
pub fn csv(_analysis: &Analysis) -> Vec<u8> {
    todo!()
}
