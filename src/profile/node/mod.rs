//! Looking after the machine: one profile per GPU, and no pass on a GPU that is sick or still held.

mod injected;
mod lock;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

pub use injected::{Injected, injected_libraries};
pub use lock::GpuLock;

use crate::config::Library;
use crate::error::{Error, Result};
use crate::soc::{self, LocalGpu};
use crate::supervise::{self, Ending, Process, Tree};
use crate::text::list_some;

/// The driver lets go of a dead process's queues and memory a little after its death.
const RELEASE_TIME: Duration = Duration::from_secs(20);
const RELEASE_INTERVAL: Duration = Duration::from_millis(2);

const SICK_ADVICE: &str = "Look at `sudo dmesg | tail`, and have the GPU reset or the node \
                           restarted. Then add --resume to run the missing passes.";

/// An error means that nothing more may run on these GPUs.
pub fn check_after_pass(library: &Library, gpus: &[LocalGpu], ending: &Ending) -> Result<()> {
    if !ending.unkillable.is_empty() {
        let processes = list_some(ending.unkillable.iter().map(Process::to_string), 4);
        let cause = format!("process {processes} cannot be killed, and may still hold the GPU");
        return Err(Error::new(cause, SICK_ADVICE));
    }
    if let Some(gpu) = gpus.iter().find(|gpu| !is_present(library, gpu, ending)) {
        let cause = format!("GPU {} has disappeared from this machine", gpu.index);
        return Err(Error::new(cause, SICK_ADVICE));
    }
    wait_for_release(&ending.tree)
}

/// What may still be written to the file system that holds `path`, or would hold it.
pub fn free_bytes(path: &Path) -> Option<u64> {
    let path = std::path::absolute(path).ok()?;
    let about = path.ancestors().find_map(|p| rustix::fs::statvfs(p).ok())?;
    // Some network file systems give no figures at all.
    (about.f_blocks > 0).then(|| about.f_bavail.saturating_mul(about.f_frsize))
}

/// The folder in which AMD's compute driver describes itself.
pub fn kfd_folder() -> PathBuf {
    soc::sysfs_root().join("class/kfd/kfd")
}

fn is_present(library: &Library, gpu: &LocalGpu, ending: &Ending) -> bool {
    match gpu.node {
        Some(node) => fs::read(kfd_folder().join(format!("topology/nodes/{node}/properties")))
            .is_ok_and(|properties| !properties.is_empty()),
        // Asking NVIDIA's driver is slow, and a pass that went well has just used the GPU.
        None if ending.succeeded() || supervise::interrupted().is_some() => true,
        None => soc::discover(library)
            .is_ok_and(|found| found.iter().any(|other| other.identity == gpu.identity)),
    }
}

fn wait_for_release(tree: &Tree) -> Result<()> {
    let began = Instant::now();
    loop {
        let holders = holders(tree);
        if holders.is_empty() || supervise::interrupted().is_some() {
            return Ok(());
        }
        if began.elapsed() > supervise::scaled(RELEASE_TIME) {
            let holders = list_some(holders.iter().map(i32::to_string), 4);
            let cause = format!("process {holders} of the last pass still holds the GPU");
            return Err(Error::new(cause, SICK_ADVICE));
        }
        thread::sleep(RELEASE_INTERVAL.max(began.elapsed() / 4));
    }
}

/// The tree's processes that the driver lists as having `/dev/kfd` open.
fn holders(tree: &Tree) -> Vec<i32> {
    let entries = fs::read_dir(kfd_folder().join("proc"))
        .into_iter()
        .flatten();
    entries
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&pid| tree.includes(pid))
        .collect()
}
