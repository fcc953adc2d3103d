//! A folder of ncu's CSV files, each of which is one pass.

use std::path::{Path, PathBuf};

use super::ncu::failure_warning;
use super::{is_ncu_file, ncu_output, read_each};
use crate::error::Result;
use crate::progress::NoProgress;
use crate::recording::listing::{Listing, plain_name};
use crate::recording::{Pass, Wanted};
use crate::soc::Device;

#[derive(Debug, Clone)]
pub struct NcuFiles {
    files: Vec<PathBuf>,
    /// The file that the user named. One that adds no counter to it is another run, not a pass.
    chosen: Option<PathBuf>,
}

impl NcuFiles {
    pub fn find(listing: &Listing, chosen: Option<&Path>) -> Option<Self> {
        let is_candidate = |path: &Path| chosen == Some(path) || plain_name(path).ends_with(".csv");
        let files = listing
            .files()
            .filter(|path| is_candidate(path) && is_ncu_file(path));
        let files: Vec<PathBuf> = files.map(Path::to_owned).collect();
        let chosen = chosen.map(Path::to_owned);
        (!files.is_empty()).then_some(Self { files, chosen })
    }

    /// The device is described among the rows, so opening these files is reading them.
    pub fn read(&self) -> Result<(Vec<Pass>, Option<Device>)> {
        let outputs = read_each(&self.files, |file| {
            let mut output = ncu_output(file, &Wanted::All, &NoProgress)?;
            output.pass.warnings.extend(failure_warning(file));
            output.pass.label = file
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            Ok((self.chosen.as_ref() == Some(file), output))
        })?;
        let chosen = outputs.iter().find(|(chosen, _)| *chosen);
        let held: Option<Vec<String>> =
            chosen.map(|(_, output)| output.pass.counters.keys().cloned().collect());
        let adds_counters = |pass: &Pass| match &held {
            Some(held) => !held.is_empty() && pass.counters.keys().any(|name| !held.contains(name)),
            None => !pass.dispatches.is_empty(),
        };
        let kept = outputs
            .into_iter()
            .filter(|(chosen, output)| *chosen || adds_counters(&output.pass));
        let (passes, devices): (Vec<_>, Vec<_>) =
            kept.map(|(_, output)| (output.pass, output.device)).unzip();
        let device = devices
            .into_iter()
            .flatten()
            .max_by_key(|device| device.specs.len());
        Ok((passes, device))
    }
}
