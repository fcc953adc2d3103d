//! The folder on disk, its manifest, and importers of other tools' layouts.

pub mod folder;
pub mod import;
pub mod manifest;
mod pass;
pub mod store;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use pass::{Counters, Dispatch, Pass, PassRole, Resources, Wanted};

use crate::error::Result;
use crate::progress::Progress;
use crate::soc::Device;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DataOrigin {
    #[default]
    Measured,
    Replayed,
    Synthetic,
}

/// Counters that a profile planned but doesn't hold.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LostCounters {
    pub counters: Vec<String>,
    /// "pass 2 failed (GPU memory fault)".
    pub reason: String,
}

/// Roofs that a recording brings, in GB/s and GOP/s, by roof.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RecordedRoofs {
    /// Measured by another tool, whose known mistakes have to be looked for.
    pub imported: bool,
    pub by_gpu: BTreeMap<u32, BTreeMap<String, f64>>,
}

/// A recording of any layout, opened but with its counters not yet read.
#[derive(Debug, Clone, Default)]
pub struct Recording {
    pub folder: PathBuf,
    pub name: String,
    pub command: Option<String>,
    /// As recorded, not yet repaired.
    pub device: Device,
    pub data: DataOrigin,
    pub sampled: bool,
    pub roofs: RecordedRoofs,
    pub lost: Vec<LostCounters>,
    pub faults: Vec<String>,
    pub warnings: Vec<String>,
}

impl Recording {
    /// `path` is a recording, the folder above one, or a file in one.
    pub fn open(_path: &Path) -> Result<Self> {
        todo!()
    }

    pub fn read(&self, _wanted: &Wanted, _progress: &dyn Progress) -> Result<Vec<Pass>> {
        todo!()
    }
}

/// The most recently written recording under `root`.
pub fn newest(_root: &Path) -> Result<PathBuf> {
    todo!()
}
