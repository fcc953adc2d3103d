//! Charts, as PNG or SVG.

use crate::analyze::Analysis;
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImageFormat {
    Png,
    Svg,
}

#[derive(Debug, Clone, Default)]
pub struct RooflineOptions {
    /// `-m`: keys of `bytes`. Empty means all.
    pub levels: Vec<String>,
    /// `-R`: data types such as `f32` or `bf16`. Empty means those that the kernels use.
    pub data_types: Vec<String>,
    /// `--kernel-names`: list the kernels' whole names under the chart.
    pub full_names: bool,
    /// `--sort dispatches`: a point for each dispatch.
    pub by_dispatch: bool,
}

pub fn roofline(
    _analysis: &Analysis,
    _options: &RooflineOptions,
    _format: ImageFormat,
) -> Result<Vec<u8>> {
    todo!()
}

/// Every chart that the analysis has data for, as PNG, by file name.
pub fn all(_analysis: &Analysis, _options: &RooflineOptions) -> Result<Vec<(String, Vec<u8>)>> {
    todo!()
}
