//! The report as one self-contained page.
//!
//! The template lays out what can be read without a script. The script adds the roofline and each
//! kernel's details, from data embedded as JSON.

mod changes;
mod details;
mod overview;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde_json::{Value as Json, json};

use super::format;
use crate::analyze::{Analysis, Report};
use crate::error::{Error, Result};
use crate::text::printable;
use details::Charts;

/// How many kernels, longest first, need metrics of their own for the page.
pub const DETAILED_KERNELS: usize = 40;

const MAX_PAGE_BYTES: usize = 9_500_000;
const MAX_TEXT_CHARS: usize = 2000;

const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/data.js"),
    include_str!("page/dom.js"),
    include_str!("page/plot.js"),
    include_str!("page/roofline.js"),
    include_str!("page/details.js"),
    include_str!("page/table.js"),
    include_str!("page/main.js"),
);

/// How much of each run the page holds.
#[derive(Debug, Clone, Copy)]
struct Extent {
    /// Rows of each table, and entries of each list.
    listed: usize,
    /// Sets of charts and metrics: the pooled one, then those of the longest kernels.
    detailed: usize,
}

/// Tried in turn, until the page is small enough.
const EXTENTS: [(usize, usize); 9] = [
    (10_000, DETAILED_KERNELS + 1),
    (5000, 21),
    (5000, 6),
    (2000, 6),
    (500, 6),
    (100, 3),
    (20, 1),
    (20, 0),
    (1, 0),
];

pub fn page(analysis: &Analysis) -> Result<String> {
    let charts: Vec<Charts> = analysis
        .runs()
        .iter()
        .map(Charts::draw)
        .collect::<Result<_>>()?;
    for (listed, detailed) in EXTENTS {
        let page = fill_template(analysis, &charts, Extent { listed, detailed });
        if page.len() <= MAX_PAGE_BYTES {
            return Ok(page);
        }
    }
    Err(Error::new(
        format!("{} runs don't fit a page of 10 MB", analysis.runs().len()),
        "Compare fewer at a time, or use --output-format json.",
    ))
}

fn fill_template(analysis: &Analysis, charts: &[Charts], extent: Extent) -> String {
    let reports = analysis.runs();
    let compared = match analysis {
        Analysis::Single(_) => &[][..],
        Analysis::Compared(comparison) => &comparison.changes,
    };
    let details = reports.iter().zip(charts);
    let details: Vec<_> = details
        .map(|(report, charts)| details::run(report, charts, extent))
        .collect();
    let pairs: Vec<_> = compared
        .iter()
        .map(|change| changes::pairs(change, extent))
        .collect();
    // Inside a script element, only `<` can end the data early.
    let data = json!({"runs": details, "pairs": pairs})
        .to_string()
        .replace('<', "\\u003c");

    let runs: Vec<_> = reports
        .iter()
        .map(|report| overview::run(report, extent))
        .collect();
    let changes: Vec<_> = compared
        .iter()
        .map(|change| changes::table(change, extent))
        .collect();
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    let values = context! {
        runs => template_value(json!(runs)),
        changes => template_value(json!(changes)),
        version => env!("CARGO_PKG_VERSION"),
        style => Value::from_safe_string(STYLE.to_owned()),
        script => Value::from_safe_string(SCRIPT.to_owned()),
        data => Value::from_safe_string(data),
    };
    environment
        .render_named_str("page.html", include_str!("page/page.html"), values)
        .expect("the template is built in, and tested with every kind of report")
}

fn template_value(value: Json) -> Value {
    match value {
        Json::Null => ().into(),
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().into(), Value::from),
        Json::String(text) => text.into(),
        Json::Array(items) => items
            .into_iter()
            .map(template_value)
            .collect::<Vec<_>>()
            .into(),
        Json::Object(fields) => {
            let fields = fields
                .into_iter()
                .map(|(name, field)| (name, template_value(field)));
            fields.collect::<BTreeMap<_, _>>().into()
        }
    }
}

/// A cell of a sortable table.
#[derive(serde::Serialize)]
struct Cell {
    text: String,
    order: Option<f64>,
}

impl Cell {
    fn of(value: Option<f64>, show: impl FnOnce(f64) -> String) -> Self {
        Self {
            text: format::or_missing(value, show),
            order: value,
        }
    }
}

/// A user's text, fit to show and of bounded length.
fn shown(text: &str) -> String {
    match text.char_indices().nth(MAX_TEXT_CHARS) {
        Some((end, _)) => format!("{}… (cut short)", printable(&text[..end])),
        None => printable(text).into_owned(),
    }
}

/// How many of the longest kernels have charts and metrics of their own on the page.
fn detailed_kernels(report: &Report, extent: Extent) -> usize {
    let with_metrics = report
        .kernels
        .iter()
        .take_while(|kernel| !kernel.metrics.is_empty());
    with_metrics
        .take(extent.detailed.saturating_sub(1).min(extent.listed))
        .count()
}
