//! Opening a folder that `rcompute profile` wrote.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::folder::Part;
use super::import::read_each;
use super::listing::size_of;
use super::manifest::Manifest;
use super::{Pass, PassRole, RecordedRoofs, Recording, Source, Wanted, store};
use crate::error::Result;
use crate::progress::Progress;

#[derive(Debug, Clone)]
pub struct StoredPass {
    path: PathBuf,
    label: String,
    role: PassRole,
}

pub fn open(folder: &Path) -> Result<Recording> {
    let manifest = Manifest::read(folder)?;
    let counted = manifest.passes.iter().enumerate();
    let counted = counted.map(|(index, pass)| (pass, Part::Pass(index), PassRole::Counters));
    let traced = manifest
        .trace
        .iter()
        .map(|pass| (pass, Part::Trace, PassRole::Trace));
    let mut passes = Vec::new();
    for (record, part, role) in counted.chain(traced) {
        if let Some(file) = &record.file {
            let path = folder.join(file);
            let label = part.to_string();
            passes.push(StoredPass { path, label, role });
        }
    }
    let words = manifest.command.iter().map(String::as_str);
    let command = shlex::try_join(words).unwrap_or_else(|_| manifest.command.join(" "));
    let mut by_gpu = BTreeMap::new();
    if !manifest.measured_roofs.is_empty() {
        by_gpu.insert(0, manifest.measured_roofs.clone());
    }
    Ok(Recording {
        folder: folder.to_owned(),
        command: Some(command).filter(|command| !command.is_empty()),
        data: manifest.data,
        sampled: manifest.sampled,
        join_by_kernel: manifest.request.join_by_kernel,
        roofs: RecordedRoofs {
            imported: false,
            by_gpu,
        },
        lost: manifest.lost_counters(),
        faults: manifest.faults(),
        warnings: Vec::new(),
        source: Source::Stored(passes),
        name: manifest.name,
        device: manifest.device,
    })
}

pub fn read(passes: &[StoredPass], wanted: &Wanted, progress: &dyn Progress) -> Result<Vec<Pass>> {
    progress.expect(passes.iter().map(|pass| size_of(&pass.path)).sum());
    read_each(passes, |stored| {
        let pass = store::read_pass(&stored.path, wanted)?;
        progress.advance(size_of(&stored.path));
        Ok(Pass {
            label: stored.label.clone(),
            role: stored.role,
            ..pass
        })
    })
}
