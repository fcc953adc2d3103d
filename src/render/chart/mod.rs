//! Charts, as PNG or SVG.
//!
//! Each chart lays itself out as a [`Figure`], which knows where all its text lies, and plotters
//! then paints that in either format.

mod bars;
mod figure;
mod geometry;
mod heat_map;
mod lettering;
mod memory;
mod metrics;
mod palette;
mod png;
mod roofline;
mod svg;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use self::figure::Figure;
use self::metrics::Subject;
use crate::analyze::report::Kernel;
use crate::analyze::{Analysis, Report};
use crate::error::{Error, Result};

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
    analysis: &Analysis,
    options: &RooflineOptions,
    format: ImageFormat,
) -> Result<Vec<u8>> {
    let figure = roofline::figure(analysis, options);
    match format {
        ImageFormat::Png => png::paint(&figure),
        ImageFormat::Svg => svg::paint(&figure).map(String::into_bytes),
    }
}

/// Every chart that the analysis has data for, as PNG, by file name.
pub fn all(analysis: &Analysis, options: &RooflineOptions) -> Result<Vec<(String, Vec<u8>)>> {
    let roofline = roofline::figure(analysis, options);
    let mut figures = vec![("roofline.png".to_owned(), roofline)];
    let runs = analysis.runs();
    for (index, report) in runs.iter().enumerate() {
        let prefix = match runs.len() {
            1 => String::new(),
            _ => format!("run-{}-", index + 1),
        };
        for (title, figure) in Subject::new(report, None).figures() {
            let name = title.to_lowercase().replace(' ', "-");
            figures.push((format!("{prefix}{name}.png"), figure));
        }
    }
    let painted = |(name, figure): (String, Figure)| Ok((name, png::paint(&figure)?));
    figures.into_par_iter().map(painted).collect()
}

/// The charts of one kernel's metrics, or of the whole run, as SVG elements with their titles.
pub fn kernel_svgs(
    report: &Report,
    kernel: Option<&Kernel>,
) -> Result<Vec<(&'static str, String)>> {
    let figures = Subject::new(report, kernel).figures().into_iter();
    figures
        .map(|(title, figure)| Ok((title, svg::paint(&figure)?)))
        .collect()
}

fn cannot_draw(error: impl std::fmt::Display) -> Error {
    Error::new(
        format!("cannot draw the chart: {error}"),
        "Select fewer kernels with -k, or try the other image format.",
    )
}
