//! The files that a profile leaves for rocprof-compute.

use super::Session;
use crate::error::Result;
use crate::merge::export::{CounterTables, write_device_files};
use crate::merge::{JoinKey, merge};
use crate::progress::NoProgress;
use crate::recording::manifest::Manifest;
use crate::recording::{Recording, Wanted, store};

/// A larger `pmc_perf.csv` is written only with `--merged-csv`.
const LARGEST_TABLE_MB: u64 = 200;
/// A digit and a comma.
const LEAST_BYTES_PER_VALUE: u64 = 2;

impl Session<'_> {
    pub fn export(&self) -> Result<()> {
        let manifest = self.ledger().manifest.clone();
        let soc = &self.target.soc;
        write_device_files(&self.folder, &manifest, soc)?;

        // Counting first spares reading every counter of a run that is far too large.
        let values = self.stored_values(&manifest)?;
        if values == 0 || self.declines(values * LEAST_BYTES_PER_VALUE) {
            return Ok(());
        }
        let passes = Recording::open(&self.folder)?.read(&Wanted::All, &NoProgress)?;
        let key = match manifest.request.join_by_kernel {
            true => JoinKey::Kernel,
            false => JoinKey::KernelAndShape,
        };
        let merged = merge(passes, key)?;
        let tables = CounterTables::new(&merged, soc);
        if self.declines(tables.estimated_bytes()) {
            return Ok(());
        }
        tables.write(&self.folder)
    }

    fn stored_values(&self, manifest: &Manifest) -> Result<u64> {
        let files = manifest.passes.iter().filter_map(|pass| pass.file.as_ref());
        files
            .map(|file| store::count_values(&self.folder.join(file)))
            .sum()
    }

    /// Whether a table of that size is left out, which it then tells the user.
    fn declines(&self, bytes: u64) -> bool {
        let declined = bytes > LARGEST_TABLE_MB * 1_000_000 && !self.settings.merged_csv;
        if declined {
            self.reporter.note(&format!(
                "pmc_perf.csv would pass {LARGEST_TABLE_MB} MB, so it is not written. rcompute \
                 doesn't need it; for rocprof-compute, run this again with --resume --merged-csv."
            ));
        }
        declined
    }
}
