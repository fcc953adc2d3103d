//! Whether this machine is ready for a profile, and if not, what to do.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rustix::fs::{Access, access};

use super::node::{self, GpuLock, Injected};
use crate::ceilings;
use crate::collector::{self, Installation, Lookup, Rocprofv3};
use crate::config::Library;
use crate::error::{Error, Result};
use crate::soc::{self, LocalGpu, Soc};
use crate::text::{counted, list_some};

/// With less, even a small profile may not fit.
const LEAST_FREE_BYTES: u64 = 100_000_000;
/// The profiler's raw files for one pass over a language model can take this much.
const AMPLE_FREE_BYTES: u64 = 5_000_000_000;

const VISIBILITY_VARIABLES: [&str; 4] = [
    "ROCR_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
];

#[derive(Debug)]
pub struct Check {
    pub subject: &'static str,
    pub finding: Finding,
}

#[derive(Debug)]
pub enum Finding {
    Good(String),
    /// A profile will work, but not as well as it could.
    Doubtful(Error),
    Bad(Error),
}

impl From<Result<String>> for Finding {
    fn from(result: Result<String>) -> Self {
        result.map_or_else(Self::Bad, Self::Good)
    }
}

/// `folder` is where recordings would be written.
pub fn examine(library: &Library, folder: &Path) -> Vec<Check> {
    let discovered = soc::discover(library);
    let gpus = discovered.as_deref().unwrap_or_default();
    let has_nvidia_alone = match gpus.first() {
        Some(gpu) => gpu.node.is_none(),
        None => !node::kfd_folder().exists() && nvidia_file("version").is_some(),
    };
    let mut findings = match has_nvidia_alone {
        true => vec![
            ("driver", nvidia_driver()),
            ("permissions", nvidia_permissions()),
        ],
        false => vec![
            ("driver", amd_driver().into()),
            ("permissions", amd_permissions().into()),
        ],
    };
    match &discovered {
        Ok(gpus) => findings.extend(chips(library, gpus).into_iter().map(|chip| ("chip", chip))),
        Err(error) => findings.push(("chip", Finding::Bad(error.clone()))),
    }
    let soc = gpus
        .first()
        .and_then(|gpu| Soc::find(library, &gpu.device.arch).ok()?);
    if let Some(soc) = &soc {
        let collector = collector::for_chip(soc, &gpus[0].device, Lookup::Installed);
        findings.push(("profiler", collector.map(|found| found.name()).into()));
        findings.push(("roofs", roof_compiler(soc)));
    } else if !has_nvidia_alone {
        let installation = Installation::probe();
        findings.push((
            "profiler",
            installation.map(|found| found.to_string()).into(),
        ));
    }
    findings.extend(locks(gpus).into_iter().map(|lock| ("GPU locks", lock)));
    findings.extend(injected().into_iter().map(|library| ("libraries", library)));
    findings.extend(ignored_variables().map(|ignored| ("environment", ignored)));
    findings.push(("disk", disk(folder)));
    let check = |(subject, finding)| Check { subject, finding };
    findings.into_iter().map(check).collect()
}

fn roof_compiler(soc: &Soc) -> Finding {
    let built_with = |path: PathBuf| Finding::Good(format!("measured with {}", path.display()));
    ceilings::compiler(soc).map_or_else(Finding::Doubtful, built_with)
}

fn amd_driver() -> Result<String> {
    let folder = node::kfd_folder();
    if !folder.is_dir() {
        return Err(Error::new(
            format!("no GPU driver is loaded: {} is absent", folder.display()),
            "Run `sudo modprobe amdgpu`, or install the driver that comes with ROCm. On a \
             cluster, try a GPU node: srun --gpus 1 rcompute doctor",
        ));
    }
    let version = fs::read_to_string(soc::sysfs_root().join("module/amdgpu/version"));
    Ok(version.map_or_else(
        |_| "amdgpu".into(),
        |version| format!("amdgpu {}", version.trim()),
    ))
}

fn amd_permissions() -> Result<String> {
    let path = soc::sysfs_root().with_file_name("dev").join("kfd");
    let Ok(about) = fs::metadata(&path) else {
        return Err(Error::new(
            format!("{} is absent", path.display()),
            "The driver makes it. Start a container with --device /dev/kfd --device /dev/dri.",
        ));
    };
    match access(&path, Access::READ_OK | Access::WRITE_OK) {
        Ok(()) => Ok(format!("{} can be read and written", path.display())),
        Err(error) => Err(Error::new(
            format!("{} cannot be opened: {error}", path.display()),
            format!(
                "Join its group with `sudo usermod -aG {} $USER`, then log in again.",
                group_name(about.gid())
            ),
        )),
    }
}

fn group_name(id: u32) -> String {
    let groups = fs::read_to_string("/etc/group").unwrap_or_default();
    let name = groups.lines().find_map(|line| {
        let mut fields = line.split(':');
        let name = fields.next()?;
        (fields.nth(1)?.parse() == Ok(id) && id != 0).then_some(name)
    });
    name.unwrap_or("render").to_owned()
}

fn nvidia_file(name: &str) -> Option<String> {
    let folder = soc::sysfs_root()
        .with_file_name("proc")
        .join("driver/nvidia");
    fs::read_to_string(folder.join(name)).ok()
}

fn nvidia_driver() -> Finding {
    let text = nvidia_file("version").unwrap_or_default();
    let is_version = |word: &&str| word.contains('.') && word.starts_with(char::is_numeric);
    let version = text.split_whitespace().find(is_version);
    Finding::Good(version.map_or_else(|| "NVIDIA".into(), |version| format!("NVIDIA {version}")))
}

fn nvidia_permissions() -> Finding {
    let is_restricted =
        nvidia_file("params").is_some_and(|p| p.contains("RmProfilingAdminOnly: 1"));
    if is_restricted && !rustix::process::geteuid().is_root() {
        return Finding::Bad(Error::new(
            "the driver keeps its counters for administrators",
            "Run rcompute as root, or have the nvidia module loaded with \
             NVreg_RestrictProfilingToAdminUsers=0.",
        ));
    }
    Finding::Good("the driver's settings let this user read counters".into())
}

/// A finding for each kind of GPU. Only the first GPU has to be a known one.
fn chips(library: &Library, gpus: &[LocalGpu]) -> Vec<Finding> {
    if gpus.is_empty() {
        return vec![Finding::Bad(no_gpu())];
    }
    let finding = |alike: &[LocalGpu]| {
        let device = &alike[0].device;
        let modes = [&device.compute_partition, &device.memory_partition];
        let mut facts = vec![device.arch.clone()];
        facts.extend(
            device
                .spec("cu_per_gpu")
                .map(|units| format!("{units} compute units")),
        );
        facts.extend(modes.into_iter().flatten().cloned());
        let name = format!("{} x {} ({})", alike.len(), device.model, facts.join(", "));
        let unknown = || {
            let known = Soc::architectures(library).unwrap_or_default().join(", ");
            let advice = format!(
                "rcompute knows {known}. Hide this GPU with the *_VISIBLE_DEVICES variables, or \
                 describe its chip in a file under --config-dir."
            );
            Error::new(format!("{name} is not a known chip"), advice)
        };
        match Soc::find(library, &device.arch) {
            Ok(Some(_)) => Finding::Good(name),
            Ok(None) if alike[0].index > 0 => Finding::Doubtful(unknown()),
            Ok(None) => Finding::Bad(unknown()),
            Err(error) => Finding::Bad(error),
        }
    };
    gpus.chunk_by(|a, b| a.device == b.device)
        .map(finding)
        .collect()
}

fn no_gpu() -> Error {
    let setting = |name| Some(format!("{name}={}", env::var_os(name)?.display()));
    let settings: Vec<String> = VISIBILITY_VARIABLES
        .into_iter()
        .filter_map(setting)
        .collect();
    match settings.is_empty() {
        true => Error::new(
            "no GPU is visible",
            "Without one, `rcompute analyze` and `rcompute profile --replay DIR` still work.",
        ),
        false => Error::new(
            format!("no GPU is visible with {}", settings.join(" ")),
            "Unset that, or name a GPU that this machine has.",
        ),
    }
}

fn locks(gpus: &[LocalGpu]) -> Vec<Finding> {
    let errors: Vec<Error> = gpus
        .iter()
        .filter_map(|gpu| GpuLock::check(gpu).err())
        .collect();
    match errors.len() {
        0 if gpus.is_empty() => Vec::new(),
        0 => vec![Finding::Good("no other profile is running".into())],
        all if all == gpus.len() => errors.into_iter().map(Finding::Bad).collect(),
        _ => errors.into_iter().map(Finding::Doubtful).collect(),
    }
}

fn injected() -> Vec<Finding> {
    let finding = |library: &Injected| match library.problem() {
        Some(problem) => Finding::Bad(problem),
        None => Finding::Good(format!("{} loads {}", library.variable, library.name)),
    };
    match node::injected_libraries().as_slice() {
        [] => vec![Finding::Good("none is injected".into())],
        libraries => libraries.iter().map(finding).collect(),
    }
}

fn ignored_variables() -> Option<Finding> {
    let names = Rocprofv3::ignored_variables().map(|name| name.display().to_string());
    let names: Vec<String> = names.collect();
    let cause = format!(
        "passes run without {} of rocprofv3: {}",
        counted(names.len(), "setting"),
        list_some(&names, 5)
    );
    let advice = "Unset these variables, and use the flags of `rcompute profile`.";
    (!names.is_empty()).then(|| Finding::Doubtful(Error::new(cause, advice)))
}

fn disk(folder: &Path) -> Finding {
    let elsewhere = "give `rcompute profile` a folder elsewhere with -p.";
    let place = folder.display();
    if let Err(error) = access(folder, Access::WRITE_OK) {
        let cause = format!("{place} cannot be written: {error}");
        return Finding::Doubtful(Error::new(cause, format!("Change folder, or {elsewhere}")));
    }
    let Some(free) = node::free_bytes(folder) else {
        return Finding::Good(format!("{place} can be written, and states no limit"));
    };
    let text = format!("{:.1} GB free in {place}", free as f64 / 1e9);
    let advice = format!("A long run takes gigabytes a pass. Free some space, or {elsewhere}");
    match free {
        ..LEAST_FREE_BYTES => Finding::Bad(Error::new(text, advice)),
        LEAST_FREE_BYTES..AMPLE_FREE_BYTES => Finding::Doubtful(Error::new(text, advice)),
        _ => Finding::Good(text),
    }
}
