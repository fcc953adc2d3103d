//! `manifest.json`: what a profile was asked for, and how each pass went.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::DataOrigin;
use crate::error::Result;
use crate::soc::Device;

pub const MANIFEST_FILE: &str = "manifest.json";
pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub status: Status,
    pub name: String,
    /// For display only: it is never run.
    pub command: Vec<String>,
    pub device: Device,
    pub data: DataOrigin,
    pub sampled: bool,
    /// In GB/s and GOP/s, by roof.
    pub measured_roofs: BTreeMap<String, f64>,
    pub passes: Vec<PassRecord>,
    /// A kernel trace of the whole run, where the counters cover only a part of it.
    pub trace: Option<PassRecord>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Complete,
    Partial,
    Failed,
    Interrupted,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PassRecord {
    pub counters: Vec<String>,
    pub attempts: Vec<Attempt>,
    /// The stored Parquet file, relative to the folder, once the pass has finished.
    pub file: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
}

/// The first cause of an attempt's end, not the signal that followed from it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    GpuMemoryFault,
    GpuError,
    Abort,
    Signal,
    CrashAtExit,
    ExitCode,
    Hang,
    NoData,
    BadData,
}

impl Manifest {
    pub fn read(_folder: &Path) -> Result<Self> {
        todo!()
    }

    /// A sentence for each thing that went wrong, retried faults included.
    pub fn faults(&self) -> Vec<String> {
        todo!()
    }

    /// The counters that were planned but not stored.
    pub fn lost_counters(&self) -> Vec<super::LostCounters> {
        todo!()
    }
}
