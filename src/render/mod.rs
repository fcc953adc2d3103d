//! An analysis as bytes. Nothing is computed here.

pub mod chart;
mod csv;
mod format;
pub mod html;
#[cfg(test)]
mod samples;
pub mod terminal;

pub use self::csv::csv;
use crate::analyze::Analysis;

pub fn json(analysis: &Analysis) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(analysis).expect("a report has only string keys");
    bytes.push(b'\n');
    bytes
}
