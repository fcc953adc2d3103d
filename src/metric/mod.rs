//! The formula language, and the metrics that are written in it.

use std::collections::BTreeSet;

use crate::config::Library;
use crate::error::Result;
use crate::soc::Soc;

/// Every quantity and metric of one architecture.
pub struct Catalog;

/// A part of the catalog: what `--roof-only`, `-b` and `--set` ask for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Selection {
    Everything,
    Roofline,
    /// Block, table or metric ids, block aliases and metric keys.
    Blocks(Vec<String>),
    Set(String),
}

impl Catalog {
    pub fn load(_library: &Library, _soc: &Soc) -> Result<Self> {
        todo!()
    }

    /// The counters of each selected metric, on a device with that many L2 channels.
    pub fn needs(&self, _selection: &Selection, _channels: u32) -> Result<Vec<BTreeSet<String>>> {
        todo!()
    }
}
