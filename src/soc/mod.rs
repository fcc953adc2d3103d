//! What a chip is, and which ones this machine has.

mod device;
mod roof_rules;

use std::collections::BTreeMap;

pub use device::{Device, SPEC_NAMES};
pub use roof_rules::RoofRules;

use crate::config::Library;
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profiler {
    Rocprofv3,
    Ncu,
}

#[derive(Debug, Clone)]
pub struct Soc {
    pub arch: String,
    /// The architecture, then the files that it extends: `gfx940`, `gfx942`, `cdna`.
    pub lineage: Vec<String>,
    pub profiler: Profiler,
    /// Counters that go into every pass, such as the cycle count.
    pub every_pass: Vec<String>,
    pub roof_rules: RoofRules,
}

/// What a counter name means on a chip.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counter {
    /// The hardware event: `TCC_HIT` for `TCC_HIT_sum` and `TCC_HIT[3]`.
    pub event: String,
    pub block: String,
    /// The event's number in its block.
    pub number: Option<u32>,
    pub form: CounterForm,
    /// Whether every supported release of the profiler defines `event` itself.
    pub stock: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CounterForm {
    /// `X` or `X_sum`.
    Total,
    /// `X[n]`.
    Channel(u32),
    /// `X_ACCUM`: a level, added up every cycle.
    Accumulated,
}

/// A figure that was missing or impossible, and was replaced from the chip's tables.
#[derive(Debug, Clone, PartialEq)]
pub struct Repair {
    pub spec: String,
    pub recorded: Option<f64>,
    pub used: f64,
}

/// A GPU of this machine.
#[derive(Debug, Clone, PartialEq)]
pub struct LocalGpu {
    /// Its index as a command started with this environment sees it.
    pub index: u32,
    /// Its index among all GPUs of the machine, as `ROCR_VISIBLE_DEVICES` counts.
    pub physical_index: u32,
    /// KFD's node number, which fault lines and `Agent_Id` use.
    pub node: Option<u32>,
    /// The same for one GPU (or partition) under any environment; safe in a file name.
    pub identity: String,
    pub device: Device,
}

/// The visible GPUs, in the order that a command sees them: AMD's, or else NVIDIA's.
pub fn discover(_library: &Library) -> Result<Vec<LocalGpu>> {
    todo!()
}

impl Soc {
    pub fn architectures(_library: &Library) -> Result<Vec<String>> {
        todo!()
    }

    /// `None` for an architecture that has no file.
    pub fn find(_library: &Library, _arch: &str) -> Result<Option<Self>> {
        todo!()
    }

    /// As [`Self::find`], but an unknown architecture is an error that lists the known ones.
    pub fn load(_library: &Library, _arch: &str) -> Result<Self> {
        todo!()
    }

    pub fn counter(&self, _name: &str) -> Option<Counter> {
        todo!()
    }

    /// The architecture's largest model, for planning without a device.
    pub fn typical_device(&self) -> Device {
        todo!()
    }

    /// Names the model, fills in what follows from the chip, and replaces what contradicts it.
    pub fn repair(&self, _device: &mut Device) -> Vec<Repair> {
        todo!()
    }

    /// Data-sheet peaks in GB/s and GOP/s, by roof: `hbm`, `l2`, `l1`, `lds`, `valu_f32`, …
    pub fn peaks(&self, _device: &Device) -> BTreeMap<String, f64> {
        todo!()
    }

    /// What formulas read as `$name`: the device's specs, the chip's constants and `peak_ROOF`.
    pub fn figures(&self, _device: &Device) -> BTreeMap<String, f64> {
        todo!()
    }
}
