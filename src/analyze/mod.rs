//! Metrics, roofline, findings and comparison.

pub mod comparison;
pub mod report;

pub use comparison::Comparison;
pub use report::Report;

/// What `analyze` answers, for one recording or for several.
#[derive(Debug, Clone, serde::Serialize)]
#[serde(untagged)]
pub enum Analysis {
    Single(Box<Report>),
    Compared(Comparison),
}

impl Analysis {
    pub fn runs(&self) -> &[Report] {
        match self {
            Self::Single(report) => std::slice::from_ref(report),
            Self::Compared(comparison) => &comparison.runs,
        }
    }
}
